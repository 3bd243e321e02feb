import type { DeviceOptions } from '../create-device.js';
import type { Device } from '../device.js';
import { gradients } from '../gradients.js';
import { mul } from '../ops/arithmetic/arithmetic.js';
import { sum } from '../ops/sum/sum.js';
import { Random } from '../random.js';
import { scope } from '../scope.js';
import { formatShape, sameShape, sizeOf, type Shape } from '../shape.js';
import { range, total, type Case } from './cases.js';
import { drawInputs, uploadInputs } from './inputs.js';

const STEP = 1e-6;
const ELEMENTS_PROBED = 12;

/** The options that take each back end through every kernel's variants, whatever the machine. */
export const VARIANTS: Record<'wasm' | 'webgpu', readonly DeviceOptions[]> = {
  wasm: [{ threads: 1 }, { threads: 3 }],
  webgpu: [
    { tuning: 'hardware', subgroups: true },
    { tuning: 'hardware', subgroups: false, limits: 'default' },
    { tuning: 'software', subgroups: true },
    { tuning: 'software', subgroups: false, limits: 'default' },
  ],
};

/**
 * Throws unless an operation gives its reference's shape and values, has the gradients that
 * central differences of the reference imply, and frees its memory. Give it a device with `guards`,
 * or several, for which the reference is computed once.
 */
export async function check(devices: Device | readonly Device[], example: Case): Promise<void> {
  const expected = expectationOf(example);
  const all = [devices].flat();
  for (const device of all) {
    await checkOn(device, example, expected).catch((cause: Error) => {
      if (all.length === 1) throw cause;
      throw new Error(`${cause.message} (${variantOf(device)}.)`, { cause });
    });
  }
}

function variantOf({ info, traits: { software, subgroupSize } }: Device): string {
  if (info.kind === 'wasm') return `Threads: ${info.threads}`;
  return `Tuned for ${software ? 'software' : 'hardware'}, ${subgroupSize ? 'with' : 'without'} subgroups`;
}

interface Expectation {
  host: Record<string, number[]>;
  values: number[];
  /** What each value is weighed by, in the sum whose gradients are taken. */
  cotangent: number[];
  /** That sum's slopes along some directions, for each input that has a gradient. */
  derivatives: { name: string; directions: number[][]; slopes: number[] }[];
}

function expectationOf(example: Case): Expectation {
  const { inputs, reference, shape } = example;
  const random = new Random(1);
  const host = drawInputs(example, random);
  const cotangent = range(sizeOf(shape)).map(() => Math.fround(0.5 + random.next()) * sign(random));
  const names = Object.keys(inputs).filter((name) => inputs[name].differentiated);
  const derivatives = names.map((name) => {
    const directions = probes(host[name].length, random);
    const slopes = directions.map((direction) => {
      const [ahead, behind] = [STEP, -STEP].map((step) =>
        reference({ ...host, [name]: host[name].map((value, i) => value + step * direction[i]) }),
      );
      return total(ahead.length, (i) => cotangent[i] * (ahead[i] - behind[i])) / (2 * STEP);
    });
    return { name, directions, slopes };
  });
  return { host, values: reference(host), cotangent, derivatives };
}

async function checkOn(device: Device, example: Case, expected: Expectation): Promise<void> {
  const { inputs, run, shape, tolerance = 2e-5 } = example;
  const { host, cotangent, derivatives } = expected;
  const names = derivatives.map(({ name }) => name);
  const baseline = device.counters.liveBytes;

  const [values, ...grads] = await scope(() => {
    const { tensors, parameters } = uploadInputs(device, example, host);
    const output = run(tensors);
    expectShape('The result', output.shape, shape);
    if (names.length === 0) return device.read([output]);
    const { grads } = gradients(parameters, () =>
      sum(mul(run(tensors), device.tensor(cotangent, shape))),
    );
    for (const name of names)
      expectShape(`The gradient of ${name}`, grads[name].shape, inputs[name].shape);
    return device.read([output, ...names.map((name) => grads[name])]);
  });

  const leaked = device.counters.liveBytes - baseline;
  if (leaked !== 0) throw new Error(`${leaked} bytes stay live; keep() no tensor in an operation.`);
  const allowed = values instanceof Int32Array ? 0 : tolerance;
  expectClose('The result', 'at element', values, expected.values, allowed);
  for (const [n, { name, directions, slopes }] of derivatives.entries()) {
    const found = directions.map((direction) =>
      total(direction.length, (i) => direction[i] * grads[n][i]),
    );
    expectClose(`The gradient of ${name}`, 'along direction', found, slopes, tolerance);
  }
}

const sign = (random: Random): number => (random.next() < 0.5 ? -1 : 1);

/** Unit vectors along which a gradient is checked: single elements, and two that weigh them all. */
function probes(size: number, random: Random): number[][] {
  const elements =
    size <= ELEMENTS_PROBED
      ? range(size)
      : [0, size - 1, ...range(4).map(() => random.integer(size))];
  return [
    ...elements.map((element) => range(size).map((i) => Number(i === element))),
    ...range(2).map(() => range(size).map(() => sign(random) / Math.sqrt(size))),
  ];
}

function expectShape(what: string, actual: Shape, expected: Shape): void {
  if (sameShape(actual, expected)) return;
  throw new Error(`${what} has the shape ${formatShape(actual)}, not ${formatShape(expected)}.`);
}

/** NaN on either side fails, and so do all zeros, which a kernel that never ran would match. */
function expectClose(
  what: string,
  where: string,
  actual: Float32Array | Int32Array | number[],
  expected: number[],
  tolerance: number,
): void {
  if (actual.length !== expected.length)
    throw new Error(`${what} has ${actual.length} values, and its reference ${expected.length}.`);
  for (let i = 0; i < expected.length; i++) {
    const allowed = tolerance * Math.max(1, Math.abs(expected[i]));
    if (Math.abs(actual[i] - expected[i]) <= allowed) continue;
    const hint = Number.isNaN(actual[i]) ? ' Memory that no kernel has written holds NaN.' : '';
    throw new Error(
      `${what} is ${actual[i]} ${where} ${i}, where the reference has ${expected[i]}.${hint}`,
    );
  }
  if ([actual, expected].some((values) => values.every((value) => value === 0)))
    throw new Error(`${what} is all zeros, which shows nothing; choose other inputs.`);
}
