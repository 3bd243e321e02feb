import type { Device } from '../device.js';
import { gradients } from '../gradients.js';
import { sum } from '../ops/sum/sum.js';
import { Random } from '../random.js';
import { detachedScope, scope } from '../scope.js';
import type { Case } from './cases.js';
import { drawInputs, uploadInputs } from './inputs.js';

/** Milliseconds a call. */
export interface Timing {
  forward: number;
  /** The result, its sum and every gradient of that. Absent if the case takes no gradient. */
  withGradients?: number;
  /** The case's plain JavaScript. */
  reference: number;
}

const MILLISECONDS = 200;
/** Calls for each readback, which would otherwise be most of what a GPU's time shows. */
const CALLS = 8;

/** Times a case as a model would call it, on a device without `guards`. */
export async function time(device: Device, example: Case): Promise<Timing> {
  const host = drawInputs(example, new Random(1));
  const { result, dispose } = detachedScope(() => uploadInputs(device, example, host));
  const forward = () => example.run(result.tensors);
  const onDevice = async (call: () => unknown): Promise<number> => {
    const calls = await fastest(() => {
      for (let i = 0; i < CALLS; i++) scope(() => void call());
      return device.read([]);
    });
    return calls / CALLS;
  };
  try {
    return {
      forward: await onDevice(forward),
      ...(Object.keys(result.parameters).length > 0 && {
        withGradients: await onDevice(() => gradients(result.parameters, () => sum(forward()))),
      }),
      reference: await fastest(() => example.reference(host)),
    };
  } finally {
    dispose();
  }
}

/** The best of at least three runs, which other work on the machine disturbs least. */
async function fastest(run: () => unknown): Promise<number> {
  let best = Infinity;
  const end = performance.now() + MILLISECONDS;
  for (let runs = 0; runs < 3 || performance.now() < end; runs++) {
    const start = performance.now();
    await run();
    best = Math.min(best, performance.now() - start);
  }
  return best;
}
