// How fast memory can be moved at all: the bytes that a large copy reads and writes, in GB/s.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { measureInTurn, warmUp, type Timed } from './measure.js';

const MIB = 2 ** 20;

const COPY_SHADER = `
  @group(0) @binding(0) var<storage> source: array<vec4f>;
  @group(0) @binding(1) var<storage, read_write> copy: array<vec4f>;

  @compute @workgroup_size(256)
  fn main(@builtin(global_invocation_id) id: vec3u) { copy[id.x] = source[id.x]; }`;

const COPY_THREAD = `
  const { parentPort, workerData } = require('node:worker_threads');
  const [source, copy] = [1, 2].map((value) => new Uint8Array(workerData).fill(value));
  parentPort.on('message', () => parentPort.postMessage(copy.set(source)));`;

async function rate(bytes: number, job: Timed): Promise<number> {
  // A limit is the best that was seen.
  const least = await warmUp(job);
  return (2 * bytes) / Math.min(least, ...(await measureInTurn([job]))) / 1e6;
}

/** By a shader or by the driver, whichever is faster, between buffers that are larger than a GPU's cache. */
export async function copyRateOnGpu(device: GPUDevice, software: boolean): Promise<number> {
  const size = (software ? 32 : 128) * MIB;
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  const buffers = [0, 1].map(() => device.createBuffer({ size, usage }));
  const module = device.createShaderModule({ code: COPY_SHADER });
  const pipeline = device.createComputePipeline({ layout: 'auto', compute: { module } });
  const bindGroup = device.createBindGroup({
    layout: pipeline.getBindGroupLayout(0),
    entries: buffers.map((buffer, binding) => ({ binding, resource: { buffer } })),
  });
  const copies = software ? 1 : 16;
  const byShader = (encoder: GPUCommandEncoder): void => {
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, bindGroup);
    pass.dispatchWorkgroups(size / 16 / 256);
    pass.end();
  };
  const byDriver = (encoder: GPUCommandEncoder): void =>
    encoder.copyBufferToBuffer(buffers[0], 0, buffers[1], 0, size);
  const rateOf = (encode: typeof byShader): Promise<number> =>
    rate(copies * size, {
      run() {
        const encoder = device.createCommandEncoder();
        for (let copy = 0; copy < copies; copy++) encode(encoder);
        device.queue.submit([encoder.finish()]);
      },
      finish: () => device.queue.onSubmittedWorkDone(),
    });
  try {
    return Math.max(await rateOf(byShader), await rateOf(byDriver));
  } finally {
    for (const buffer of buffers) buffer.destroy();
  }
}

/** By the system's own copy, on as many threads as the libraries get. */
export async function copyRateOnCpu(threads: number): Promise<number> {
  const share = Math.ceil((128 * MIB) / threads);
  const workers = Array.from(
    { length: threads },
    () => new Worker(COPY_THREAD, { eval: true, workerData: share, execArgv: [] }),
  );
  const run = (): Promise<unknown> =>
    Promise.all(
      workers.map((worker) => {
        worker.postMessage('copy');
        return once(worker, 'message');
      }),
    );
  try {
    await run();
    return await rate(threads * share, { run, finish: async () => {} });
  } finally {
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
}
