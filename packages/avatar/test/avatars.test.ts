import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import {
  buildPerson,
  buildScene,
  FACE_SHAPES,
  posePerson,
  poseScene,
  splatAvatar,
} from '@dyad/avatar';
import { lookAt, renderOnCpu } from '@dyad/gaussian-splat';
import { createMotion, JOINT, jointPositions, plantFeet, POSE_SIZE, Puppet } from '@dyad/smplx';
import { readGlbMotion } from '@dyad/smplx/gltf';
import { expectClose, seeded, testData } from '@dyad/testing';
import { WebIO } from '@gltf-transform/core';
import { ALL_EXTENSIONS, KHRMaterialsUnlit, KHRTextureTransform } from '@gltf-transform/extensions';
import { build } from 'esbuild';
import { quat, vec3 } from 'gl-matrix';
import { validateBytes } from 'gltf-validator';
import { AnimationMixer, Box3, Quaternion, Vector3 } from 'three';
import { describe, expect, test } from 'vitest';
import { load, locator, show, worstLimb } from '../../smplx/test/avatar-rigs.js';
import { editGlb } from '../../smplx/test/glb-json.js';
import { decodeImage } from '../src/splats/images.js';

const io = new WebIO().registerExtensions(ALL_EXTENSIONS);
const person = new Uint8Array(
  readFileSync(new URL('../../starter/assets/person-b.glb', import.meta.url)),
);
const recorded = (context, name: string) =>
  new Uint8Array(readFileSync(testData(context, 'bodies/avatars', name)));
const VALID = 'valid_Asian_M_1_Casual.glb';
const HUMANS = [
  VALID,
  'valid_Black_F_1_Casual.glb',
  'quaternius_human-male.glb',
  'quaternius_human-female.glb',
  'vrm0_cryptovoxels.vrm',
];

/** Over a fifth of a second, the left hand comes forward with its palm up, and the right arm drops. */
const motion = createMotion(7, 30);
const POSE = {
  pelvis: [0, 5, 2],
  spine2: [5, 0, 0],
  left_collar: [0, 0, -10],
  right_collar: [0, 0, 10],
  left_shoulder: [0, 0, -50],
  left_elbow: [0, -80, 0],
  left_wrist: [-90, 0, 0],
  right_shoulder: [0, 0, 65],
};
for (let frame = 0; frame < 7; frame++) {
  for (const [name, angles] of Object.entries(POSE)) {
    const [x, y, z] = angles.map((angle) => angle * Math.min(1, frame / 3));
    motion.rotations.set(quat.fromEuler([], x, y, z), frame * POSE_SIZE + 4 * JOINT[name]);
  }
}
plantFeet(motion);
const face = new Float32Array(80).map((_, i) => [0.8, 0, 0, 1][i % 4]);

/** A written file as three.js plays it at frame 3. */
async function played(glb: Uint8Array) {
  const gltf = await load(glb);
  const mixer = new AnimationMixer(gltf.scene);
  mixer.clipAction(gltf.animations[0]).play();
  mixer.setTime(0.1);
  gltf.scene.updateMatrixWorld(true);
  return gltf;
}

async function complaints(glb: Uint8Array) {
  const { issues } = await validateBytes(glb, { maxIssues: 0 });
  return [
    ...new Set(issues.messages.filter(({ severity }) => severity < 2).map(({ code }) => code)),
  ];
}

/** The bounds of what is drawn, in metres, as seen from far along +Z. */
function silhouette(cloud, pose) {
  const side = 240;
  const camera = lookAt({
    eye: [0, 1, 50],
    target: [0, 1, 0],
    width: side,
    height: side,
    fieldOfView: (360 / Math.PI) * Math.atan(1.2 / 50),
  });
  const { colour } = renderOnCpu([{ cloud, ...pose }], camera);
  const box = new Box3();
  for (let pixel = 0; pixel < side * side; pixel++) {
    const [x, y] = [(pixel % side) + 0.5, Math.floor(pixel / side) + 0.5];
    if (colour[4 * pixel + 3] > 0.5)
      box.expandByPoint(new Vector3(x / 100 - 1.2, 2.2 - y / 100, 0));
  }
  return box;
}
const flat = ({ min, max }) => [min.x, min.y, max.x, max.y];

describe('a recorded avatar', { timeout: 60_000 }, () => {
  test.for([...HUMANS, 'vrm1_isBinary_Overrides.vrm'])(
    '%s is written as valid as it was, and three.js plays it',
    async (name, context) => {
      const avatar = recorded(context, name);
      const { glb, missing, dropped } = await buildPerson({ avatar, motion, face });
      expect(dropped.filter((one) => /^VRM(C_vrm)?$/.test(one))).toHaveLength(
        +name.endsWith('vrm'),
      );
      expect(missing).toEqual(name.startsWith('valid') ? [] : FACE_SHAPES);
      expect(await complaints(avatar)).toEqual(expect.arrayContaining(await complaints(glb)));

      const [source, gltf] = [await load(avatar), await played(glb)];
      const looks = ({ parser: { json } }) => [
        json.materials.map((one) => one.name).sort(),
        json.images?.map((one) => one.mimeType),
      ];
      expect(looks(gltf)).toEqual(looks(source));
      const puppet = new Puppet(avatar);
      const at = (joint) => {
        const bone = puppet.bones.find((one) => one.joint === joint);
        return gltf.nodes
          .find(({ userData }) => userData.name === bone.name)
          .getWorldPosition(new Vector3())
          .toArray();
      };
      expect(worstLimb(at, puppet, motion, 3)).toBeLessThan(0.1);
      show(source, puppet, motion, 3, [...face.subarray(0, 4)]);
      expectClose(at('left_wrist'), locator(source, puppet)('left_wrist'), 1e-3);
      const [written, live] = [gltf, source].map(({ scene }) =>
        new Box3().setFromObject(scene, true),
      );
      expectClose(flat(written), flat(live), 1e-3);
      if (HUMANS.includes(name)) expect(Math.abs(written.min.y)).toBeLessThan(0.01);
    },
  );

  test.for([VALID, 'quaternius_human-male.glb', 'vrm0_cryptovoxels.vrm'])(
    '%s as splats stands where its mesh does',
    async (name, context) => {
      const avatar = recorded(context, name);
      const cloud = await splatAvatar(avatar, { count: 60_000 });
      const pose = (await posePerson({ avatar, motion, face }))(0.1);
      const { scene } = await played((await buildPerson({ avatar, motion })).glb);
      expectClose(
        flat(silhouette(cloud, pose)),
        flat(new Box3().setFromObject(scene, true)),
        0.025,
      );
      // It is lit from +Z, which is where its toes must point.
      const depths = cloud.means.filter((_, i) => i % 3 === 2 && cloud.means[i - 1] < 0.06).sort();
      expect(depths.at(-1)).toBeGreaterThan(-depths[0]);
      if (name !== VALID) return;
      const weights = Object.fromEntries(
        cloud.morphs.names.map((target, i) => [target, pose.morphWeights[i]]),
      );
      expect(cloud.morphs.names).toHaveLength(65 + 31);
      expectClose(
        [weights['h_teeth.t_AE_AA_h'], weights['h_expressions.ReyeClose_h']],
        [0.48, 1],
        0.004,
      );
    },
  );

  test('keeps its packed morph targets, in a file of a few megabytes', async (context) => {
    const avatar = recorded(context, VALID);
    const { glb } = await buildPerson({ avatar, motion });
    expect(glb.length).toBeLessThan(8e6);
    const [before, after] = [await load(avatar), await load(glb)].map(({ scene }) => {
      const [offsets] = scene.getObjectByName('H_DDS_HighRes').geometry.morphAttributes.position;
      return Array.from({ length: offsets.count }, (_, vertex) => offsets.getY(vertex));
    });
    expectClose(after, before, 1e-6);
  });

  test('looks at its partner', async (context) => {
    const still = { avatar: recorded(context, VALID), motion: createMotion(7, 30) };
    const { glb } = await buildScene(still, { ...still, avatar: person });
    const [rest, posed] = [await load(glb), await played(glb)];
    const eye = ({ scene }, name = 'LeftEye') => scene.getObjectByName(name);
    const turn = eye(posed)
      .getWorldQuaternion(new Quaternion())
      .multiply(eye(rest).getWorldQuaternion(new Quaternion()).invert());
    const sight = rest.scene
      .getObjectByName('a')
      .getWorldDirection(new Vector3())
      .applyQuaternion(turn);
    const toward = eye(posed, 'right_eye_smplhf')
      .getWorldPosition(new Vector3())
      .sub(eye(posed).getWorldPosition(new Vector3()));
    expect((sight.angleTo(toward) * 180) / Math.PI).toBeLessThan(2);
  });

  test('gives its motion back', async (context) => {
    const { glb } = await buildPerson({ avatar: recorded(context, HUMANS[2]), motion });
    const [given, read] = [motion, await readGlbMotion(glb)].map(
      (one) => jointPositions(one, 22).data,
    );
    expectClose(read, given, 0.02);
  });
});

describe('an avatar', { timeout: 60_000 }, () => {
  test('in centimetres, facing away, is staged as one in metres', async () => {
    const odd = editGlb(person, ({ nodes, scenes }) => {
      const children = scenes[0].nodes.splice(0);
      scenes[0].nodes.push(
        nodes.push({ children, scale: [100, 100, 100], rotation: [0, 1, 0, 0] }) - 1,
      );
    });
    const poses = async (avatar) =>
      (await poseScene({ avatar, motion }, { avatar: person, motion }))(0.1).a;
    const [usual, staged] = [await poses(person), await poses(odd)];
    expect(vec3.distance(usual.eyes, staged.eyes)).toBeLessThan(0.2);
    const height = flat(silhouette(await splatAvatar(odd, { count: 60_000 }), staged))[3];
    expect(height - staged.eyes[1]).toBeCloseTo(0.12, 1);
  });

  test('that is one of ours takes the rotations as they are, frame by frame too', () => {
    const { rotations } = new Puppet(person).pose(motion, 3);
    expectClose(rotations.left_wrist, quat.fromEuler([], -90, 0, 0), 1e-6);
    expectClose(rotations.left_elbow, quat.fromEuler([], 0, -80, 0), 1e-6);
    expectClose(rotations.left_elbow_twist2, quat.fromEuler([], -63, 0, 0), 1e-3);
  });

  test("keeps its materials' extensions", async () => {
    const document = await io.readBinary(person);
    const material = document
      .getRoot()
      .listMaterials()
      .find((one) => one.getBaseColorTexture());
    const shift = document
      .createExtension(KHRTextureTransform)
      .createTransform()
      .setOffset([0.5, 0]);
    material.getBaseColorTextureInfo().setExtension('KHR_texture_transform', shift);
    material.setExtension(
      'KHR_materials_unlit',
      document.createExtension(KHRMaterialsUnlit).createUnlit(),
    );
    const { glb } = await buildScene(
      { avatar: await io.writeBinary(document), motion },
      { avatar: person, motion },
    );
    const unlit = (await io.readBinary(glb))
      .getRoot()
      .listMaterials()
      .filter((one) => one.getExtension('KHR_materials_unlit'));
    expect(
      unlit.map((one) =>
        one.getBaseColorTextureInfo().getExtension('KHR_texture_transform').getOffset(),
      ),
    ).toEqual([[0.5, 0]]);
  });

  test('keeps its copyright line, and has what it loses listed', async () => {
    const avatar = editGlb(person, (json) => {
      json.asset.copyright = 'CC BY 4.0';
      json.extensionsUsed = ['VRMC_springBone', 'KHR_materials_unlit'];
      json.animations = [{ channels: [], samplers: [] }];
    });
    const { glb, dropped } = await buildScene({ avatar, motion }, { avatar: person, motion });
    expect(dropped).toEqual({ a: ['VRMC_springBone', 'animations'], b: [] });
    expect((await io.binaryToJSON(glb)).json.asset.copyright).toMatch(/^CC BY 4.0; CC0.*MakeHuman/);
  });

  test('has WebP textures read as libwebp reads them', async () => {
    // Four by two pixels, of which the last is half clear, saved by Pillow without loss.
    const webp = Buffer.from(
      'UklGRjYAAABXRUJQVlA4TCkAAAAvA0AAED+gkG0EyF9zIvdCjMccCAiKrlsu5eQoCATI2IIWLVpE9D+wAQA=',
      'base64',
    );
    const texture = (await io.readBinary(person))
      .createTexture()
      .setMimeType('image/webp')
      .setImage(new Uint8Array(webp));
    const { width, height, data } = await decodeImage(texture);
    expect([width, height]).toEqual([4, 2]);
    expect([...data]).toEqual(
      [0, 1, 2, 3, 4, 5, 6, 7].flatMap((i) => [30 * i, 255 - 30 * i, 7, i < 7 ? 255 : 128]),
    );
    await expect(
      decodeImage(texture.setImage(new Uint8Array(webp.subarray(0, 20)))),
    ).rejects.toThrow(/cannot be read/);
  });

  test('is refused for what it requires, or for its size', async () => {
    const write = async (change) => buildPerson({ avatar: editGlb(person, change), motion });
    await expect(
      write((json) => (json.extensionsRequired = ['KHR_draco_mesh_compression'])),
    ).rejects.toThrow(/requires KHR_draco/);
    await expect(
      write((json) => json.accessors.push({ count: 1e9, type: 'VEC3', componentType: 5126 })),
    ).rejects.toThrow(/over 1 GiB/);
  });

  test('that is damaged gives a file or a clear error', async () => {
    const document = await io.readBinary(person);
    // One small mesh keeps each run short.
    const body = document
      .getRoot()
      .listMeshes()
      .find((mesh) => mesh.getName() === 'body');
    const kept = body.listPrimitives().at(-1);
    for (const mesh of document.getRoot().listMeshes()) {
      if (mesh !== body) mesh.dispose();
      for (const primitive of mesh.listPrimitives()) if (primitive !== kept) primitive.dispose();
    }
    for (const property of [
      ...document.getRoot().listTextures(),
      ...document.getRoot().listAccessors(),
    ]) {
      const isUsed = property
        .listParents()
        .some((parent) =>
          [kept, ...kept.listTargets(), ...document.getRoot().listSkins()].includes(parent),
        );
      if (!isUsed) property.dispose();
    }
    const small = await io.writeBinary(document);
    const random = seeded(3);
    const pick = (items) => items[Math.floor(random() * items.length)];
    let built = 0;
    for (let run = 0; run < 120; run++) {
      const avatar = editGlb(small, (json) => {
        let [owner, key] = [json, pick(['nodes', 'meshes', 'skins', ...Object.keys(json)])];
        while (owner[key] && typeof owner[key] === 'object' && random() < 0.85)
          [owner, key] = [owner[key], pick(Object.keys(owner[key]))];
        owner[key] = pick([undefined, null, -1, 0, 2, 0.5, 1e9, 'x', [], {}]);
      });
      const error = await buildPerson({ avatar, motion, face }).then(
        () => void built++,
        (cause) => cause,
      );
      if (error)
        expect([error.constructor, error.message], error.stack).toEqual([
          Error,
          expect.stringMatching(/^.+; .+\.$/),
        ]);
    }
    expect(built).toBeGreaterThan(20);
    expect(built).toBeLessThan(110);
  });
});

test('a page loads only the libraries that it uses', async () => {
  const librariesOf = async (name: string) => {
    const { metafile } = await build({
      stdin: {
        contents: `export { ${name} } from '@dyad/avatar';`,
        resolveDir: fileURLToPath(new URL('.', import.meta.url)),
      },
      bundle: true,
      splitting: true,
      format: 'esm',
      outdir: 'page',
      write: false,
      metafile: true,
      conditions: ['@dyad/source'],
      external: ['node:fs', 'node:path'],
    });
    const inputsOf = (path: string): string[] => {
      const { inputs, imports } = metafile.outputs[path];
      const eager = imports.filter(({ kind }) => kind === 'import-statement');
      const used = Object.keys(inputs).filter((input) => inputs[input].bytesInOutput > 0);
      return [...used, ...eager.flatMap((one) => inputsOf(one.path))];
    };
    return inputsOf('page/stdin.js').join();
  };
  const splats = await librariesOf('splatAvatar');
  expect(splats).toMatch(/gltf-transform/);
  expect(splats).not.toMatch(/image-in-browser|meshoptimizer|jpeg-js/);
  expect(await librariesOf('FaceStream')).not.toMatch(/gltf-transform/);
});
