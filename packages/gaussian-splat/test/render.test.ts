// What every renderer must draw. Expected values are gsplat's pictures, or worked out by hand.
import { readFileSync } from 'node:fs';
import { decodeSafetensors } from '@dyad/core-tensor';
import {
  boundsOf,
  createSplats,
  frameSphere,
  lookAt,
  renderOnCpu,
  toBytes,
} from '@dyad/gaussian-splat';
import { readSplatFile } from '@dyad/gaussian-splat/node';
import { expectClose, noise, testData } from '@dyad/testing';
import fc from 'fast-check';
import { mat4, quat, vec3 } from 'gl-matrix';
import { describe, expect, test } from 'vitest';
import {
  awkwardSplats,
  balls,
  pixelAt,
  psnr,
  randomSplats,
  sharedRenderer,
  TUNINGS,
  viewOf,
} from './scenes.js';

const renderers = {
  'the CPU': (_, ...args) => renderOnCpu(...args),
  ...Object.fromEntries(TUNINGS.map((tuning) => [tuning, sharedRenderer(tuning)])),
};
const [RED, BLUE] = [
  [1, 0, 0],
  [0, 0, 1],
];
/** Pixel (10, 10) looks at the origin from 4 away, where a unit is 10 pixels. */
const HEAD_ON = {
  width: 21,
  height: 21,
  fx: 40,
  fy: 40,
  cx: 10.5,
  cy: 10.5,
  worldToCamera: [
    [1, 0, 0, 0],
    [0, 1, 0, 0],
    [0, 0, 1, 4],
  ],
};
const moveOf = (seed) => {
  const [x, y, z, w, ...shift] = noise(seed, 7);
  return mat4.fromRotationTranslation([], quat.normalize([], [x, y, z, w]), shift);
};

describe.for(Object.keys(renderers))('with the kernels for %s', (name) => {
  const render = renderers[name];

  test.for(['tiny', 'basic'])('gsplat’s %s picture is matched to 1e-4', async (name, context) => {
    const { tensors } = decodeSafetensors(
      readFileSync(testData(context, 'splats/gsplat-golden', `${name}_case.safetensors`)),
    );
    const cloud = {
      count: tensors.opacities.data.length,
      degree: 3,
      means: tensors.means.data,
      rotations: tensors.quats.data.map((_, i, wxyz) => wxyz[(i & ~3) + ((i + 1) & 3)]),
      logScales: tensors.scales.data,
      opacities: tensors.opacities.data.map((logit) => 1 / (1 + Math.exp(-logit))),
      harmonics: tensors.coeffs.data,
    };
    const worldToCamera = [
      [1, 0, 0, -0.123],
      [0, 1, 0, -0.456],
      [0, 0, 1, 8],
      [0, 0, 0, 1],
    ];
    const camera = { width: 123, height: 82, fx: 61.5, fy: 61.5, cx: 61.5, cy: 41, worldToCamera };
    expectClose((await render(context, [{ cloud }], camera)).colour, tensors.out_img.data, 1e-4);
  });

  test('a ball is a Gaussian, dilated, capped at 0.99 and cut off below 1/255', async (context) => {
    const picture = await render(
      context,
      [{ cloud: balls({ size: 0.2, colour: [1, 0.5, 0] }) }],
      HEAD_ON,
    );
    const alphas = Array.from({ length: 21 * 21 }, (_, i) => {
      const alpha = Math.exp(-(((i % 21) - 10) ** 2 + (Math.floor(i / 21) - 10) ** 2) / (2 * 4.3));
      return alpha < 1 / 255 ? 0 : Math.min(alpha, 0.99);
    });
    expectClose(
      picture.colour,
      alphas.flatMap((alpha) => [alpha, alpha / 2, 0, alpha]),
      1e-5,
    );
    expectClose(
      picture.depth,
      alphas.map((alpha) => alpha && 4),
      1e-5,
    );
  });

  test('antialiased, a ball smaller than a pixel fades by its share of the dilated area', async (context) => {
    const cloud = { ...balls({ size: 0.03 }), antialiased: true };
    const centre = async (filtering) =>
      pixelAt(await render(context, [{ cloud }], HEAD_ON, filtering), 10, 10)[3];
    expectClose(
      [await centre(), await centre({ dilation: 0.1 }), await centre({ antialiased: false })],
      [0.09 / 0.39, 0.09 / 0.19, 0.99],
      1e-5,
    );
    cloud.dilation = 0.1;
    expect(await centre()).toBeCloseTo(0.09 / 0.19, 5);
  });

  test('splats blend front to back, and the one that would finish a pixel is not drawn', async (context) => {
    const layers = [
      { at: [0, 0, 1], colour: BLUE, opacity: 0.98 },
      { colour: RED, opacity: 0.6 },
      { at: [0, 0, 2], colour: [0, 1, 0] },
    ];
    const picture = await render(context, [{ cloud: balls(...layers) }], HEAD_ON);
    expectClose(pixelAt(picture, 10, 10), [0.6, 0, 0.392, 0.992], 1e-5);
    expect(picture.depth[220]).toBeCloseTo((0.6 * 4 + 0.392 * 5) / 0.992, 4);
  });

  test.for([0, 1e4])(
    'of two splats 1 mm apart, %d from the origin, the nearer wins from both sides',
    async (x, context) => {
      const cloud = balls(
        { at: [x, 0, 0], colour: RED },
        { at: [x, 0, 0.001], colour: BLUE },
        { at: [0, 0, 1e4] },
      );
      for (const [side, colour] of [
        [-1, RED],
        [1, BLUE],
      ]) {
        const camera = lookAt({ eye: [x, 0, 3 * side], target: [x, 0, 0], width: 9, height: 9 });
        expectClose(
          pixelAt(await render(context, [{ cloud }], camera), 4, 4).slice(0, 3),
          colour,
          0.02,
        );
      }
    },
  );

  test('clouds with transforms and degrees of their own sort together', async (context) => {
    const [first, second] = [randomSplats(200), randomSplats(150, { seed: 2 })];
    const transform = mat4.scale([], moveOf(1), [1.5, 1.5, 1.5]);
    const baked = structuredClone(second);
    for (let i = 0; i < baked.count; i++) {
      baked.means.set(vec3.transformMat4([], second.means.subarray(3 * i), transform), 3 * i);
      baked.rotations.set(
        quat.multiply([], mat4.getRotation([], moveOf(1)), second.rotations.subarray(4 * i)),
        4 * i,
      );
    }
    baked.logScales = second.logScales.map((value) => value + Math.log(1.5));
    const merged = createSplats(350);
    for (const name of ['means', 'rotations', 'logScales', 'opacities', 'harmonics'])
      merged[name].set([...first[name], ...baked[name]]);
    const higher = {
      ...first,
      degree: 1,
      harmonics: new Float32Array(2400).map((_, i) =>
        i % 12 < 3 ? first.harmonics[3 * Math.floor(i / 12) + (i % 12)] : 0,
      ),
    };
    const actual = await render(
      context,
      [{ cloud: higher }, { cloud: createSplats(0) }, { cloud: second, transform }],
      viewOf(),
    );
    expect(psnr(actual.colour, renderOnCpu([{ cloud: merged }], viewOf()).colour)).toBeGreaterThan(
      70,
    );
  });

  test('a cloud on one joint looks, with its view-dependent colour, as it does to a camera moved the other way', async (context) => {
    const cloud = randomSplats(300, { degree: 2 });
    const skin = {
      jointCount: 2,
      joints: new Uint16Array(1200).fill(1),
      weights: new Float32Array(1200).fill(0.25),
    };
    const camera = viewOf();
    const view = mat4.multiply([], mat4.transpose([], camera.worldToCamera.flat()), moveOf(2));
    const worldToCamera = [0, 1, 2].map((row) => [0, 4, 8, 12].map((column) => view[column + row]));
    const posed = await render(
      context,
      [{ cloud: { ...cloud, skin }, joints: [...moveOf(1), ...moveOf(2)] }],
      camera,
    );
    expect(
      psnr(posed.colour, renderOnCpu([{ cloud }], { ...camera, worldToCamera }).colour),
    ).toBeGreaterThan(70);
  });

  test('between two joints a splat is morphed, then moved and stretched by their blend', async (context) => {
    const cloud = {
      ...balls({ size: 0.1 }, { at: [0, 0.6, 0], size: 0.1 }),
      skin: {
        jointCount: 2,
        joints: Uint16Array.of(0, 1, 0, 0, 0, 0, 0, 0),
        weights: Float32Array.of(0.5, 0.5, 0, 0, 1, 0, 0, 0),
      },
      morphs: { names: ['left', 'up'], count: 1, offsets: Float32Array.of(-0.4, 0, 0, 0, -1, 0) },
    };
    const joints = [...mat4.create(), ...mat4.fromScaling([], [3, 1, 1])];
    const expected = balls({ at: [-0.4, -0.3, 0], size: 0.1 }, { at: [0, 0.6, 0], size: 0.1 });
    expected.logScales[0] = Math.log(0.2);
    const posed = await render(context, [{ cloud, joints, morphWeights: [0.5, 0.3] }], HEAD_ON);
    expectClose(posed.colour, renderOnCpu([{ cloud: expected }], HEAD_ON).colour, 1e-5);
  });

  test('NaN in any field hides that splat alone, and absurd splats leave every pixel finite', async (context) => {
    const sound = { at: [0.5, 0, 0], colour: RED };
    const cloud = balls({}, {}, {}, {}, {}, sound);
    ['means', 'rotations', 'logScales', 'opacities', 'harmonics'].forEach(
      (name, i) => (cloud[name][(i * cloud[name].length) / 6] = NaN),
    );
    expectClose(
      (await render(context, [{ cloud }], HEAD_ON)).colour,
      renderOnCpu([{ cloud: balls(sound) }], HEAD_ON).colour,
      1e-5,
    );

    const scene = [{ cloud: awkwardSplats(viewOf()) }];
    const { colour, depth } = await render(context, scene, viewOf());
    expect([...colour, ...depth].every(Number.isFinite)).toBe(true);
    expect(psnr(colour, renderOnCpu(scene, viewOf()).colour)).toBeGreaterThan(60);
  });

  test('nothing, or all behind the camera, is a clear picture; mistakes are named', async (context) => {
    for (const scene of [[], [{ cloud: balls({ at: [0, 0, -5] }) }]]) {
      expect((await render(context, scene, HEAD_ON)).colour).toEqual(new Float32Array(21 * 21 * 4));
    }
    const attempt = async (instance, camera = HEAD_ON) =>
      render(context, [{ cloud: balls({}), ...instance }], camera);
    await expect(attempt({ joints: mat4.create() })).rejects.toThrow(
      '"joints" has 16 numbers, and this cloud takes 0',
    );
    await expect(attempt({ cloud: { ...balls({}), count: 2 } })).rejects.toThrow(
      '3 numbers in "means"',
    );
    await expect(attempt({}, { ...HEAD_ON, width: 0.5 })).rejects.toThrow('whole numbers');
    const skin = {
      jointCount: 1,
      joints: Uint16Array.of(0, 5, 0, 0),
      weights: new Float32Array(4),
    };
    await expect(attempt({ cloud: { ...balls({}), skin } })).rejects.toThrow('follows joint 5');
  });
});

describe.for(TUNINGS)('tuned for %s', (tuning) => {
  const onGpu = renderers[tuning];

  test('the GPU draws what the CPU does, for any count, size and shape of picture', async (context) => {
    const sizes = fc.record({
      count: fc.constantFrom(1, 63, 257, 1025, 5000),
      size: fc.constantFrom(0.01, 0.1, 0.5),
      width: fc.integer({ min: 9, max: 300 }),
      height: fc.integer({ min: 9, max: 280 }),
      antialiased: fc.boolean(),
      seed: fc.nat(99),
    });
    const property = fc.asyncProperty(
      sizes,
      async ({ count, size, width, height, antialiased, seed }) => {
        const scene = [
          { cloud: randomSplats(count, { degree: 3, size: count > 999 ? size / 5 : size, seed }) },
          { cloud: balls({}) },
        ];
        const args = [scene, viewOf(width, height), { antialiased }];
        const [actual, expected] = [await onGpu(context, ...args), renderOnCpu(...args)];
        const weighted = ({ depth, colour }) => depth.map((z, i) => z * colour[4 * i + 3]);
        expect(psnr(actual.colour, expected.colour)).toBeGreaterThan(70);
        expect(psnr(weighted(actual), weighted(expected))).toBeGreaterThan(60);
      },
    );
    await onGpu(context, [], viewOf());
    await fc.assert(property, { seed: 1, numRuns: 12, endOnFailure: true });
  });

  test.for([
    'statues/massa.sog',
    'statues/narcissus.sog',
    'statues/angel.compressed.ply',
    'playcanvas/guitar.compressed.ply',
    'playbot/3_0/meta.json',
  ])('the capture %s matches the CPU rasteriser to 45 dB', async (name, context) => {
    const cloud = await readSplatFile(testData(context, 'splats', name));
    const camera = frameSphere(boundsOf(cloud), { width: 320, height: 280 });
    expect(
      psnr(
        (await onGpu(context, [{ cloud }], camera)).colour,
        renderOnCpu([{ cloud }], camera).colour,
      ),
    ).toBeGreaterThan(45);
  });
});

test('bytes are the values as composited: straight alpha, or over a background', () => {
  const picture = { colour: Float32Array.of(0.2, 0.1, 0, 0.4, 0, 0, 0, 0) };
  expect([...toBytes(picture)]).toEqual([128, 64, 0, 102, 0, 0, 0, 0]);
  expect([...toBytes(picture, [0, 0.5, 1])]).toEqual([51, 102, 153, 255, 0, 128, 255, 255]);
});
