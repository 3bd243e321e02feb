// ONNX Runtime on WebGPU: a captured graph for each stage, bound once to buffers that stay on the
// GPU. Stages share their weights that way, and attention updates its caches in place.
import { Float16Array } from '@petamoriken/float16';
import { env, InferenceSession, Tensor } from 'onnxruntime-web/webgpu';
import type { Job, Results } from '../harness/job.js';
import { DISPATCHES_A_SUBMISSION } from '../harness/settings.js';
import { bytesOf, edgeOf, OnnxGraph, type Edge, type ElementType } from './onnx-graph.js';
import { allowSharedUploads, keepBuffersRegistered, replay } from './ort-repairs.js';
import type { Peer, Step, Workload } from './workload.js';

const PROVIDER = { name: 'webgpu', validationMode: 'wgpuOnly' } as const;
const EXTRA = {
  'ep.webgpuexecutionprovider.maxNumPendingDispatches': String(DISPATCHES_A_SUBMISSION),
};
const ELEMENT_BYTES = { uint8: 1, float16: 2, float32: 4, int32: 4, int64: 8 };

const countOf = ({ shape }: Edge): number => shape.reduce((a, b) => a * b, 1);

/** By a table, since reading a `Float16Array` of a cache's size takes seconds. */
function widen(halves: Uint16Array): Float32Array {
  const table = [...new Float16Array(Uint16Array.from({ length: 2 ** 16 }, (_, i) => i).buffer)];
  return new Float32Array(halves).map((bits) => table[bits]);
}

/** A buffer for each name in a workload's state. */
class Buffers {
  private readonly named = new Map<string, GPUBuffer>();

  constructor(private readonly device: GPUDevice) {}

  of(edge: Edge, name = edge.name): GPUBuffer {
    let buffer = this.named.get(name);
    if (!buffer) {
      const size = 16 * Math.ceil((countOf(edge) * ELEMENT_BYTES[edge.type]) / 16);
      const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
      this.named.set(name, (buffer = this.device.createBuffer({ size, usage })));
      if (edge.data)
        this.device.queue.writeBuffer(buffer, 0, bytesOf(edge.data, edge.type).slice());
    }
    return buffer;
  }

  copy(pairs: [from: GPUBuffer, to: GPUBuffer][]): void {
    if (pairs.length === 0) return;
    const encoder = this.device.createCommandEncoder();
    for (const [from, to] of pairs) encoder.copyBufferToBuffer(from, 0, to, 0, from.size);
    this.device.queue.submit([encoder.finish()]);
  }

  async read(edge: Edge): Promise<Results[string]> {
    const buffer = this.of(edge);
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    const staging = this.device.createBuffer({ size: buffer.size, usage });
    this.copy([[buffer, staging]]);
    await staging.mapAsync(GPUMapMode.READ);
    const bytes = staging.getMappedRange().slice(0);
    staging.destroy();
    if (edge.type === 'float16') return widen(new Uint16Array(bytes, 0, countOf(edge)));
    return new (edge.type === 'int32' ? Int32Array : Float32Array)(bytes, 0, countOf(edge));
  }

  dispose(): void {
    for (const buffer of this.named.values()) buffer.destroy();
  }
}

async function load(device: GPUDevice, { data, steps, results }: Workload): Promise<Job> {
  const wantsHalves = Object.values(data).some(({ half }) => half);
  const floats: ElementType =
    wantsHalves && device.features.has('shader-f16') ? 'float16' : 'float32';
  const buffers = new Buffers(device);
  const sessions: InferenceSession[] = [];
  const state = Object.fromEntries(
    Object.entries(data).map(([name, data]) => [name, edgeOf(name, data, floats)]),
  );

  /** Gives a function that runs the stage of `step`, and adds its outputs to the state. */
  async function compile(
    { stage, given = {} }: Step,
    prefix: string,
  ): Promise<() => Promise<unknown>> {
    const graph = new OnnxGraph(false);
    const fed = Object.entries(given).map(([name, data]) => [
      name,
      edgeOf(prefix + name, data, floats),
    ]);
    const made = stage(graph, { ...state, ...Object.fromEntries(fed) }) as Record<string, Edge>;

    const outputs = new Map(
      graph.updates.map((edge) => [edge, buffers.of(edge.overwrites ?? edge)]),
    );
    const copies: [GPUBuffer, GPUBuffer][] = [];
    for (const [name, edge] of Object.entries(made)) {
      if (outputs.has(edge)) continue;
      const isRead = graph.inputs.has(state[name]);
      // A name has a buffer for each of its shapes.
      state[name] = { name: `${name}[${edge.shape}]`, shape: edge.shape, type: edge.type };
      const buffer = buffers.of(state[name]);
      outputs.set(edge, isRead ? buffers.of(edge, prefix + edge.name) : buffer);
      if (isRead) copies.push([buffers.of(edge, prefix + edge.name), buffer]);
    }

    const session = await InferenceSession.create(graph.encode([...outputs.keys()]), {
      executionProviders: [PROVIDER],
      externalData: graph.files,
      logSeverityLevel: 4,
      enableGraphCapture: true,
      extra: EXTRA,
    });
    sessions.push(session);
    const bind = (edges: [Edge, GPUBuffer][]): Record<string, Tensor> =>
      Object.fromEntries(
        edges.map(([{ name, shape, type }, buffer]) => [
          name,
          Tensor.fromGpuBuffer(buffer, { dims: shape, dataType: type }),
        ]),
      );
    const feeds = bind([...graph.inputs].map((edge) => [edge, buffers.of(edge)]));
    const fetches = bind([...outputs]);
    let isBound = false;
    return async () => {
      await (isBound ? replay(session, fetches) : session.run(feeds, fetches));
      isBound = true;
      buffers.copy(copies);
    };
  }

  const compiled = new Map<Step['stage'], { prefix: string; run(): Promise<unknown> }>();
  const runs: (() => Promise<unknown>)[] = [];
  for (const [index, step] of steps.entries()) {
    const prefix = `stage${sessions.length}.`;
    const stage = compiled.get(step.stage) ?? { prefix, run: await compile(step, prefix) };
    compiled.set(step.stage, stage);
    const copies = Object.entries(step.given ?? {}).map(([name, data]): [GPUBuffer, GPUBuffer] => {
      const edge = edgeOf(`step${index}.${name}`, data, floats);
      return [buffers.of(edge), buffers.of(edge, stage.prefix + name)];
    });
    runs.push(() => {
      buffers.copy(copies);
      return stage.run();
    });
  }

  return {
    async run() {
      for (const run of runs) await run();
    },
    finish: () => device.queue.onSubmittedWorkDone(),
    async read() {
      const read: Results = {};
      for (const name of results) read[name] = await buffers.read(state[name]);
      return read;
    },
    async dispose() {
      for (const session of sessions) await session.release();
      buffers.dispose();
    },
    note: wantsHalves ? (floats === 'float16' ? 'activations in f16 too' : 'in f32') : undefined,
  };
}

/** Buffers must be on the runtime's own device, which it opens with its first session. */
export async function open(): Promise<Peer> {
  allowSharedUploads();
  const graph = new OnnxGraph(false);
  const model = graph.encode([graph.sigmoid({ name: 'x', shape: [1], type: 'float32' })]);
  const session = await InferenceSession.create(model, {
    executionProviders: [PROVIDER],
    preferredOutputLocation: 'gpu-buffer',
    extra: EXTRA,
  });
  const [output] = Object.values(await session.run({ x: new Tensor('float32', [0]) }));
  keepBuffersRegistered(output.gpuBuffer);
  const device = await env.webgpu.device;
  return { load: (workload) => load(device, workload) };
}
