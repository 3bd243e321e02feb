import { add, gradients, matmul, mul, reshape, scope, sum } from '@dyad/core-tensor';
import { createDevice } from '@dyad/core-tensor/node';

import { blendJoints, rasterise } from '@dyad/gaussian-splat/training';
import { expectClose, needs, noise } from '@dyad/testing';
import { afterAll, describe, expect, test } from 'vitest';
import { sumsOnCpu } from '../src/cpu/render.js';
import { awkwardSplats, randomSplats, TUNINGS, viewOf } from './scenes.js';

const [JOINTS, SHAPES] = [3, 2];
const doubles = (values) => Float64Array.from(values);

/** One of each for all the tests, since a software adapter takes seconds to compile the shaders. */
const devices = {};
afterAll(() => Object.values(devices).forEach((device) => device.dispose()));

async function open(kind, context, tuning = 'hardware') {
  if (kind === 'webgpu') needs(context, 'webgpu');
  const options = { kind, tuning, guards: true, limits: 'default' };
  return (devices[`${kind} ${tuning}`] ??= await createDevice(options));
}

/** Every input as `{ data, shape }`, in float64 so that tiny steps can be taken. */
function inputsOf(splats, isSkinned) {
  const { count, degree } = splats;
  const shapes = {
    means: [3],
    rotations: [4],
    logScales: [3],
    opacities: [],
    harmonics: [(degree + 1) ** 2, 3],
  };
  const inputs = Object.entries(shapes).map(([name, shape]) => [
    name,
    { data: doubles(splats[name]), shape: [count, ...shape] },
  ]);
  const skin = {
    matrices: {
      data: noise(2, 12 * JOINTS).map((x, i) => Math.fround(0.5 * x + Number((i % 12) % 5 === 0))),
      shape: [JOINTS, 3, 4],
    },
    weights: {
      data: noise(3, 4 * count).map((x) => Math.fround(0.25 + 0.2 * x)),
      shape: [count, 4],
    },
    morphWeights: { data: doubles([0.5, -0.25]), shape: [1, SHAPES] },
  };
  // Weights that sum to 1, as a skin's do.
  for (let i = 0; i < 4 * count; i += 4)
    skin.weights.data[i] += 1 - skin.weights.data.subarray(i, i + 4).reduce((a, b) => a + b);
  return { ...Object.fromEntries(inputs), ...(isSkinned && skin) };
}

const jointsOf = (count) => Uint16Array.from(noise(4, 4 * count), (x) => (x + 0.5) * JOINTS);
/** [shapes, count, 3] */
const offsetsOf = (count) => noise(5, SHAPES * count * 3).map((x) => 0.3 * x);

function drawWithTensors(device, inputs, camera, filtering) {
  return scope(() => {
    const parameters = Object.fromEntries(
      Object.entries(inputs).map(([name, { data, shape }]) => [name, device.tensor(data, shape)]),
    );
    const [count] = inputs.means.shape;
    const { value, grads } = gradients(parameters, () => {
      const { matrices, weights, morphWeights, ...splats } = parameters;
      if (matrices) {
        splats.transforms = blendJoints(
          matrices,
          device.ints(jointsOf(count), [count, 4]),
          weights,
        );
        const moves = matmul(morphWeights, device.tensor(offsetsOf(count), [SHAPES, 3 * count]));
        splats.means = add(splats.means, reshape(moves, [count, 3]));
      }
      const picture = rasterise(splats, camera, filtering);
      return {
        picture,
        loss: sum(mul(picture, device.tensor(noise(9, picture.size), picture.shape))),
      };
    });
    const names = Object.keys(parameters);
    return device
      .read([value.picture, ...names.map((name) => grads[name])])
      .then(([picture, ...found]) => ({
        picture,
        grads: Object.fromEntries(names.map((name, i) => [name, found[i]])),
      }));
  });
}

/** The same picture by the viewer's CPU path, which has its own skinning and morphs. */
function drawPlainly(inputs, camera, filtering) {
  const { matrices, weights, morphWeights, ...fields } = Object.fromEntries(
    Object.entries(inputs).map(([name, { data }]) => [name, data]),
  );
  const [count, basis] = inputs.harmonics.shape;
  const instance = { cloud: { ...fields, count, degree: Math.sqrt(basis) - 1 } };
  if (matrices) {
    const moves = offsetsOf(count);
    const offsets = moves.map(
      (_, i) =>
        moves[(Math.floor(i / 3) % SHAPES) * 3 * count + 3 * Math.floor(i / 3 / SHAPES) + (i % 3)],
    );
    Object.assign(instance.cloud, {
      skin: { jointCount: JOINTS, joints: jointsOf(count), weights },
      morphs: { names: ['a', 'b'], count, offsets },
    });
    const joints = Array.from({ length: 16 * JOINTS }, (_, i) =>
      i % 4 < 3 ? matrices[12 * (i >> 4) + 4 * (i % 4) + ((i >> 2) % 4)] : Number(i % 16 === 15),
    );
    Object.assign(instance, { joints, morphWeights });
  }
  return sumsOnCpu([instance], camera, filtering);
}

/** Within a share of the largest expected value. */
function expectScaled(actual, expected, tolerance, label) {
  const scale = expected.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  expectClose(
    doubles(actual).map((x) => x / scale),
    doubles(expected).map((x) => x / scale),
    tolerance,
    label,
  );
}

function offCentre() {
  const splats = randomSplats(4, { size: 1 });
  // Outside the picture, where the Jacobian's slope is clamped, but large enough to show.
  splats.means.set([3, 0, 0, 0, -2.5, 0]);
  return splats;
}

function opaque() {
  const splats = randomSplats(8, { size: 1 });
  splats.opacities.fill(1.5);
  return splats;
}

describe.for(['wasm', 'webgpu'])('on %s', (kind) => {
  test.for([
    ['plain colours', randomSplats(6, { size: 0.3 }), false, {}],
    ['degree 3', randomSplats(5, { size: 0.3, degree: 3 }), false, {}],
    ['antialiased', randomSplats(6, { size: 0.1, degree: 1 }), false, { antialiased: true }],
    ['skinned and morphed', randomSplats(6, { size: 0.3, degree: 2 }), true, {}],
    ['off centre', offCentre(), false, {}],
    ['capped alpha and finished pixels', opaque(), false, {}],
  ])(
    '%s: gradients match finite differences',
    async ([, splats, isSkinned, filtering], context) => {
      const camera = viewOf(23, 19);
      const inputs = inputsOf(splats, isSkinned);
      const device = await open(kind, context);
      const { picture, grads } = await drawWithTensors(device, inputs, camera, filtering);
      expect(device.counters.liveBytes).toBe(0);
      expectClose(picture, drawPlainly(inputs, camera, filtering), 1e-4);

      const dy = noise(9, picture.length);
      const loss = () =>
        drawPlainly(inputs, camera, filtering).reduce(
          (total, value, i) => total + value * dy[i],
          0,
        );
      for (const [name, { data }] of Object.entries(inputs)) {
        // Too small a step to carry any pixel over a cut-off.
        const slopes = data.map((value, i) => {
          const [above, below] = [1e-7, -1e-7].map((step) => ((data[i] = value + step), loss()));
          data[i] = value;
          return (above - below) / 2e-7;
        });
        // Only a change of weights that keeps their sum is a change of skin.
        const balanced = (values) =>
          name === 'weights' ? values.map((x, i) => x - values[i & ~3]) : values;
        expectScaled(balanced(grads[name]), balanced(slopes), 5e-4, name);
      }
    },
  );

  test('splats of absurd sizes, with no rotation, or at the camera leave every pixel and gradient finite', async (context) => {
    const camera = viewOf(23, 19);
    for (const antialiased of [false, true]) {
      const { picture, grads } = await drawWithTensors(
        await open(kind, context),
        inputsOf(awkwardSplats(camera)),
        camera,
        { antialiased },
      );
      for (const values of [picture, ...Object.values(grads)]) {
        expect(values.every(Number.isFinite)).toBe(true);
        expect(values.some((value) => value !== 0)).toBe(true);
      }
    }
  });
});

test.for(TUNINGS)(
  'tuned for %s, WebGPU agrees with WASM on thousands of splats',
  async (tuning, context) => {
    const args = [inputsOf(randomSplats(3000, { size: 0.04, degree: 1 }), true), viewOf(90, 70)];
    const [gpu, cpu] = [
      await drawWithTensors(await open('webgpu', context, tuning), ...args),
      await drawWithTensors(await open('wasm', context), ...args),
    ];
    // A few pixels fall on the other side of a cut-off in float32.
    for (const name of Object.keys(cpu.grads))
      expectScaled(gpu.grads[name], cpu.grads[name], 0.01, name);
  },
);

test('wrong shapes are named', async (context) => {
  const device = await open('wasm', context);
  const inputs = inputsOf(randomSplats(2));
  inputs.rotations = inputs.means;
  expect(() => drawWithTensors(device, inputs, viewOf())).toThrow(
    /rasterise: expected .* rotations float32\[2, 3\]/,
  );
});
