import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { buildScene, FACE_FPS, posePerson, poseScene, splatAvatar } from '@dyad/avatar';
import { checkSplats, lookAt, renderOnCpu, SH_CONSTANT } from '@dyad/gaussian-splat';
import { createMotion, JOINT, POSE_SIZE } from '@dyad/smplx';
import { writeGlb } from '@dyad/smplx/gltf';
import { expectClose, needs, withPage } from '@dyad/testing';
import { Document, WebIO } from '@gltf-transform/core';
import { KHRMaterialsPBRSpecularGlossiness } from '@gltf-transform/extensions';
import { build } from 'esbuild';
import fc from 'fast-check';
import { encode } from 'fast-png';
import { mat4, quat, vec3 } from 'gl-matrix';
import { beforeAll, describe, expect, test } from 'vitest';
import { interior, meshesAt, rasterise } from './mesh.js';

const io = new WebIO();
const glbs = Object.fromEntries(
  ['a', 'b'].map((who) => [
    who,
    new Uint8Array(
      readFileSync(new URL(`../../starter/assets/person-${who}.glb`, import.meta.url)),
    ),
  ]),
);

/** Degrees at one second: a sharply bent elbow, a fist, a palm turned up and a turned head. */
const POSE = {
  left_shoulder: [0, 0, -55],
  right_shoulder: [0, 0, 60],
  left_elbow: [0, -130, 0],
  right_elbow: [0, 80, 0],
  right_wrist: [-100, 0, 0],
  head: [4, 10, 0],
  ...Object.fromEntries(
    ['index', 'middle', 'ring', 'pinky'].flatMap((finger) =>
      [1, 2, 3].map((bone) => [`left_${finger}${bone}`, [0, 0, -70]]),
    ),
  ),
};

/** One second of moving into `POSE`, in whose second half the mouth is open and the eyes shut. */
function performer(avatar: Uint8Array) {
  const motion = createMotion(31, 30);
  for (let frame = 0; frame <= 30; frame++) {
    for (const [name, angles] of Object.entries(POSE)) {
      const [x, y, z] = angles.map((angle) => (angle * frame) / 30);
      motion.rotations.set(quat.fromEuler([], x, y, z), frame * POSE_SIZE + 4 * JOINT[name]);
    }
    motion.pelvis[3 * frame + 2] += frame / 300;
  }
  const face = new Float32Array(4 * 2 * FACE_FPS);
  for (let at = 2 * FACE_FPS; at < face.length; at += 4) face.set([1, 0.2, 0, 1], at);
  return { avatar, motion, face };
}

/** Where a joint is, by a pose's matrices and the file's own bind pose. */
async function locator(glb: Uint8Array) {
  const [skin] = (await io.readBinary(glb)).getRoot().listSkins();
  const index = (name: string) => skin.listJoints().findIndex((node) => node.getName() === name);
  const locate = ({ joints }, name: string) => {
    const bind = mat4.invert([], skin.getInverseBindMatrices().getElement(index(name), []));
    return vec3.transformMat4([], bind.slice(12), joints.subarray(16 * index(name)));
  };
  return { index, locate };
}

const SIDE = 200;
/** A square view `metres` across. */
const view = (target, from, metres: number) =>
  lookAt({
    target,
    eye: vec3.scaleAndAdd([], target, vec3.normalize([], from), 3 * metres),
    width: SIDE,
    height: SIDE,
    fieldOfView: (360 / Math.PI) * Math.atan(1 / 6),
  });

describe.each(['a', 'b'])('default person %s as splats', (who) => {
  const staging = { distance: 1.5, openness: 80 };
  let cloud, posesAt, meshes, resting, bones;
  beforeAll(async () => {
    const people = [performer(glbs.a), performer(glbs.b)];
    cloud = await splatAvatar(glbs[who]);
    posesAt = await poseScene(...people, staging);
    const { glb } = await buildScene(...people, staging);
    [resting, meshes] = [await meshesAt(glb, 0), await meshesAt(glb, 1)].map((all) =>
      all.filter((mesh) => mesh.who === who),
    );
    bones = await locator(glbs[who]);
  }, 120_000);

  test.each([
    ['the whole body', 'pelvis', [0.3, 0.1, 1], 2, 25],
    ['the back', 'spine3', [0.2, 0.2, -1], 0.9, 15],
    ['a bent elbow', 'left_elbow', [1, -0.6, -0.5], 0.3, 10],
    ['a twisted forearm', 'right_wrist', [-1, 0.4, 0.4], 0.4, 10],
    ['a fist', 'left_middle1', [0.6, 0.8, 1], 0.2, 6],
    ['open fingers', 'right_middle1', [-0.2, 1, 0.6], 0.25, 6],
    ['an open mouth and shut eyes', 'jaw', [0.2, 0, 1], 0.25, 10],
  ])('%s: no holes or spikes, against the skinned mesh', (_, joint, from, metres, millimetres) => {
    const pose = posesAt(1)[who];
    const camera = view(bones.locate(pose, joint), from, metres);
    const { colour, depth } = renderOnCpu([{ cloud, ...pose }], camera);
    const opaque = meshes.filter(({ material }) => material.getAlphaMode() === 'OPAQUE');
    const [solid, whole] = [rasterise(opaque, camera), rasterise(meshes, camera)];

    const inside = interior(SIDE, 2, (pixel) => solid.depth[pixel] < Infinity);
    const margin = Math.round((millimetres / 1000 / metres) * SIDE);
    const outside = interior(SIDE, margin, (pixel) => whole.depth[pixel] === Infinity);
    expect(Math.min(inside.length, outside.length)).toBeGreaterThan(500);
    expect(inside.filter((pixel) => !(colour[4 * pixel + 3] > 0.9)).length, 'holes').toBe(0);
    expect(outside.filter((pixel) => !(colour[4 * pixel + 3] < 0.25)).length, 'spikes').toBe(0);
    // A gap in the near surface shows the far one, which the silhouette would not notice.
    const sunk = inside.filter((pixel) => !(depth[pixel] < solid.depth[pixel] + 0.015));
    expect(sunk.length / inside.length, 'seen through').toBeLessThan(0.01);
    const errors = inside.map((pixel) => Math.abs(depth[pixel] - whole.depth[pixel]));
    expect(errors.sort((x, y) => x - y)[errors.length >> 1]).toBeLessThan(millimetres / 1000);
  });

  test('shut lids hide the eyes, and open ones do not', () => {
    const eyes = ['left_eye_smplhf', 'right_eye_smplhf'].map(bones.index);
    const harmonics = cloud.harmonics.map(
      (_, i) =>
        (eyes.includes(cloud.skin.joints[4 * Math.floor(i / 3)]) ? 0.5 : -0.5) / SH_CONSTANT,
    );
    const [open, shut] = [0, 1].map((seconds) => {
      const pose = posesAt(seconds)[who];
      const scene = [{ cloud: { ...cloud, harmonics }, ...pose }];
      const { colour } = renderOnCpu(scene, view(pose.eyes, [0, 0, 1], 0.1));
      return colour.reduce((sum, value, i) => sum + (i % 4 ? 0 : value), 0);
    });
    const opaque = resting.filter(({ material }) => material.getAlphaMode() === 'OPAQUE');
    const { names } = rasterise(opaque, view(posesAt(0)[who].eyes, [0, 0, 1], 0.1));
    const inMesh = names.filter((name) => name === 'eyes').length;
    expect(inMesh).toBeGreaterThan(400);
    // Lashes and hair, which the mesh is drawn without, cover some.
    expect(open / inMesh).toBeGreaterThan(0.4);
    expect(shut).toBeLessThan(0.05 * open);
  });

  test('the shirt keeps its colour, with no skin through it, and is not flat', () => {
    const pose = posesAt(1)[who];
    const camera = view(bones.locate(pose, 'spine3'), [0.3, 0, 1], 0.7);
    const { colour } = renderOnCpu([{ cloud, ...pose }], camera);
    const { names } = rasterise(meshes, camera);
    const shirt = interior(SIDE, 3, (pixel) => names[pixel] === 'top');
    expect(shirt.length).toBeGreaterThan(5000);
    // Her shirt is far redder than her skin, and his is blue.
    const isShirt = ([r, , b]) => (who === 'a' ? r > 2.2 * b : b > 1.1 * r);
    expect(shirt.filter((pixel) => !isShirt(colour.subarray(4 * pixel))).length).toBe(0);
    const reds = shirt.map((pixel) => colour[4 * pixel]).sort((x, y) => x - y);
    expect(reds[Math.floor(0.95 * reds.length)] / reds[reds.length >> 4]).toBeGreaterThan(1.2);
  });

  test('has the face first, and weights that sum to one', () => {
    const { count, morphs, skin, means } = checkSplats(cloud);
    expect(count).toBe(200_000);
    expect(morphs.names).toContain('jawOpen');
    const heights = means.filter((_, i) => i % 3 === 1 && i < 3 * morphs.count);
    expect(heights.length).toBeGreaterThan(20_000);
    expect(heights.every((y) => y > 1.2)).toBe(true);
    const sums = Float32Array.from({ length: count }, (_, i) =>
      skin.weights.subarray(4 * i, 4 * i + 4).reduce((sum, weight) => sum + weight),
    );
    expectClose(sums, new Float32Array(count).fill(1), 1e-6);
  });
});

describe('poses', () => {
  test('blend between frames, and hold beyond the ends', async () => {
    const motion = createMotion(2, 10);
    motion.rotations.set(quat.fromEuler([], 0, -90, 0), POSE_SIZE + 4 * JOINT.left_elbow);
    const poseAt = await posePerson({ avatar: glbs.a, motion });
    const { locate } = await locator(glbs.a);
    const forearm = (seconds: number) => {
      const pose = poseAt(seconds);
      return vec3.subtract([], locate(pose, 'left_wrist'), locate(pose, 'left_elbow'));
    };
    for (const [seconds, degrees] of [
      [-1, 0],
      [0.025, 22.5],
      [0.1, 90],
      [Infinity, 90],
    ]) {
      const expected = vec3.rotateY([], forearm(0), [0, 0, 0], (-degrees * Math.PI) / 180);
      expectClose(forearm(seconds), expected, 1e-4);
    }
    expectClose(poseAt(0).morphWeights, [0, 0, 0, 0, 0, 0.4], 1e-6);
    expect(() => poseAt(NaN)).toThrow(/NaN/);
  });

  test("turn the eyes to the partner's", async () => {
    const still = (avatar) => ({ avatar, motion: createMotion(2, 30) });
    const { a, b } = (await poseScene(still(glbs.b), still(glbs.b)))(0);
    const eye = 16 * (await locator(glbs.b)).index('left_eye_smplhf');
    // Each stands 15 degrees from the other, so eyes that stayed put would miss by that much.
    const angle = vec3.angle(
      a.joints.subarray(eye + 8, eye + 11),
      vec3.subtract([], b.eyes, a.eyes),
    );
    expect((angle * 180) / Math.PI).toBeLessThan(2);
  });
});

/** An unskinned rectangle facing +Z, with a corner at (0, 0, 1), and a texture of one row of RGBA. */
function card({ width = 1, height = 1, texels = [255, 255, 255, 255], alphaMode = 'OPAQUE' } = {}) {
  const document = new Document();
  const buffer = document.createBuffer();
  const accessor = (type, values) =>
    document.createAccessor('', buffer).setType(type).setArray(values);
  const image = encode({ width: texels.length / 4, height: 1, data: Uint8Array.from(texels) });
  const material = document
    .createMaterial()
    .setAlphaMode(alphaMode)
    .setRoughnessFactor(0.5)
    .setBaseColorTexture(document.createTexture().setMimeType('image/png').setImage(image));
  const corners = Float32Array.of(0, 0, 0, width, 0, 0, width, height, 0, 0, height, 0);
  const primitive = document
    .createPrimitive()
    .setMaterial(material)
    .setIndices(accessor('SCALAR', Uint16Array.of(0, 1, 2, 0, 2, 3)))
    .setAttribute('POSITION', accessor('VEC3', corners))
    .setAttribute('TEXCOORD_0', accessor('VEC2', Float32Array.of(0, 1, 1, 1, 1, 0, 0, 0)));
  const node = document.createNode().setMesh(document.createMesh().addPrimitive(primitive));
  document.createScene().addChild(node.setTranslation([0, 0, 1]));
  return io.writeBinary(document);
}

/** The mean RGBA round a point of a card. */
function colourAt(cloud, x: number, y: number, metres = 0.1, from = [0, 0, 1]) {
  const { colour } = renderOnCpu([{ cloud }], view([x, y, 1], from, metres));
  const mean = [0, 0, 0, 0];
  colour.forEach((value, i) => (mean[i % 4] += value / SIDE ** 2));
  return mean;
}

describe('any mesh', () => {
  test('gets exactly the splats asked for, on it and covering it', async () => {
    const side = fc.double({ min: 0.2, max: 3, noNaN: true });
    const property = fc.asyncProperty(
      fc.record({ width: side, height: side }),
      fc.record({ count: fc.integer({ min: 200, max: 5000 }), degree: fc.nat(3) }),
      async (size, options) => {
        const cloud = checkSplats(await splatAvatar(await card(size), options));
        expect(cloud).toMatchObject(options);
        const bounds = [size.width, size.height];
        const isOnIt = (value, i) =>
          i % 3 === 2 ? Math.abs(value - 1) < 1e-6 : value > 0 && value < bounds[i % 3];
        expect(cloud.means.every(isOnIt)).toBe(true);
        expect(colourAt(cloud, size.width / 2, size.height / 2, 0.15)[3]).toBeGreaterThan(0.97);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 8 });
  });

  test.each([
    ['BLEND', [0, 0.3, 0.7, 1]],
    ['MASK', [0, 0, 1, 1]],
    ['OPAQUE', [1, 1, 1, 1]],
  ])('keeps the alpha of a texture in mode %s', async (alphaMode, expected) => {
    const texels = [0, 77, 179, 255].flatMap((alpha) => Array(8).fill([255, 0, 0, alpha]).flat());
    const cloud = await splatAvatar(await card({ texels, alphaMode }), { count: 20_000 });
    const colours = [1, 3, 5, 7].map((eighths) => colourAt(cloud, eighths / 8, 0.5));
    expectClose(
      colours.map((rgba) => rgba[3]),
      expected,
      0.1,
    );
    expect(colours[3][0]).toBeGreaterThan(0.8);
    expect(colours[3][1]).toBeLessThan(0.2);
  });

  test('looks the same with its material as specular and glossiness', async () => {
    const document = await io.readBinary(await card({ texels: [255, 128, 0, 255] }));
    const [material] = document.getRoot().listMaterials();
    material.setBaseColorFactor([0.5, 1, 1, 1]).setRoughnessFactor(0.25);
    const splat = async () => {
      const writer = new WebIO().registerExtensions([KHRMaterialsPBRSpecularGlossiness]);
      return splatAvatar(await writer.writeBinary(document), { count: 20, degree: 2 });
    };
    const expected = await splat();
    const glossy = document
      .createExtension(KHRMaterialsPBRSpecularGlossiness)
      .setRequired(true)
      .createPBRSpecularGlossiness()
      .setDiffuseTexture(material.getBaseColorTexture())
      .setDiffuseFactor([0.5, 1, 1, 1])
      .setGlossinessFactor(0.75);
    material.setBaseColorTexture(null).setBaseColorFactor([1, 1, 1, 1]).setRoughnessFactor(1);
    material.setExtension(KHRMaterialsPBRSpecularGlossiness.EXTENSION_NAME, glossy);
    expect((await splat()).harmonics).toEqual(expected.harmonics);
  });

  test('has a sheen opposite the light above degree 0', async () => {
    const glb = await card({ texels: [128, 128, 128, 255] });
    const contrast = async (degree: number) => {
      const cloud = await splatAvatar(glb, { count: 2000, degree });
      const [below, above] = [-0.75, 0.75].map((y) => colourAt(cloud, 0.5, 0.5, 0.2, [0, y, 1])[0]);
      return below - above;
    };
    expect(Math.abs(await contrast(0))).toBeLessThan(0.003);
    expect(await contrast(2)).toBeGreaterThan(0.015);
  });

  test('is refused with a reason', async () => {
    const glb = await card();
    for (const count of [1, 2.5, NaN, 1e9])
      await expect(splatAvatar(glb, { count })).rejects.toThrow(/whole number from 2,/);
    await expect(splatAvatar(glb, { degree: 4 })).rejects.toThrow(/0 to 3/);
    await expect(splatAvatar(glb.subarray(0, 100))).rejects.toThrow(/not a whole/);
    await expect(splatAvatar(await writeGlb(createMotion(1, 30)))).rejects.toThrow(/no visible/);
    const broken = await io.readBinary(glb);
    const [texture] = broken.getRoot().listTextures();
    texture.setImage(texture.getImage().slice(0, 40));
    await expect(splatAvatar(await io.writeBinary(broken))).rejects.toThrow(
      /texture cannot be read/,
    );
  });
});

test('Chromium makes the same splats as Node', { timeout: 120_000 }, async (context) => {
  needs(context, 'browser');
  const source = (name: string) => fileURLToPath(new URL(`../src/${name}.ts`, import.meta.url));
  // glTF-Transform names two of Node's modules, which only its NodeIO loads.
  const { outputFiles } = await build({
    entryPoints: [source('index')],
    bundle: true,
    write: false,
    format: 'esm',
    conditions: ['@dyad/source'],
    external: ['node:fs', 'node:path'],
  });
  const files = { 'a.glb': glbs.a, 'avatar.js': outputFiles[0].contents };
  const inBrowser = await withPage(source('face'), files, (page) =>
    page.evaluate(`(async () => {
      const { splatAvatar } = await import('./avatar.js');
      const glb = new Uint8Array(await (await fetch('a.glb')).arrayBuffer());
      const { harmonics } = await splatAvatar(glb, { count: 50000 });
      return [...harmonics].sort((x, y) => x - y).filter((_, i) => i % 1000 === 0);
    })()`),
  );
  const { harmonics } = await splatAvatar(glbs.a, { count: 50_000 });
  // Quantiles, since the last bit of a sine may move a splat to the next triangle.
  expectClose(
    inBrowser,
    harmonics.sort().filter((_, i) => i % 1000 === 0),
    0.01,
  );
});

test('a paper-size avatar is whole and finite', { timeout: 180_000 }, async () => {
  const cloud = checkSplats(await splatAvatar(glbs.a, { count: 1_310_720, degree: 2 }));
  expect(cloud.harmonics).toHaveLength(1_310_720 * 27);
  for (const values of [cloud.means, cloud.rotations, cloud.logScales, cloud.harmonics])
    expect(values.every(Number.isFinite)).toBe(true);
  // A splat that was never written would have a deviation of a metre.
  expect(cloud.logScales.every((value) => value < Math.log(0.01))).toBe(true);
});
