import { COPY_DST, COPY_SRC, MAP_READ, QUERY_RESOLVE } from './flags.js';
import { encodeStep, type Step } from './pipelines.js';

/**
 * Submits steps and gives the milliseconds of each on the GPU's own clock. Only the ends of a pass
 * can be stamped, so each step has a pass to itself.
 */
export async function submitTimed(device: GPUDevice, steps: readonly Step[]): Promise<number[]> {
  const count = 2 * steps.length;
  const querySet = device.createQuerySet({ type: 'timestamp', count });
  const resolved = device.createBuffer({ size: 8 * count, usage: QUERY_RESOLVE | COPY_SRC });
  const staging = device.createBuffer({ size: 8 * count, usage: MAP_READ | COPY_DST });
  try {
    const encoder = device.createCommandEncoder();
    steps.forEach((step, i) => {
      const pass = encoder.beginComputePass({
        timestampWrites: {
          querySet,
          beginningOfPassWriteIndex: 2 * i,
          endOfPassWriteIndex: 2 * i + 1,
        },
      });
      encodeStep(pass, step);
      pass.end();
    });
    encoder.resolveQuerySet(querySet, 0, count, resolved, 0);
    encoder.copyBufferToBuffer(resolved, 0, staging, 0, staging.size);
    device.queue.submit([encoder.finish()]);
    await staging.mapAsync(MAP_READ);
    const nanoseconds = new BigInt64Array(staging.getMappedRange());
    return steps.map((_, i) => Number(nanoseconds[2 * i + 1] - nanoseconds[2 * i]) / 1e6);
  } finally {
    for (const resource of [querySet, resolved, staging]) resource.destroy();
  }
}
