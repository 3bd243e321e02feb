// ONNX Runtime on WASM. Whatever is fed or fetched is copied, so a whole run is one graph that holds
// its inputs, and a timed run fetches one number from each output.
import { InferenceSession } from 'onnxruntime-web';
import type { Job } from '../harness/job.js';
import { edgeOf, OnnxGraph, type Edge } from './onnx-graph.js';
import type { Data, Workload } from './workload.js';

export async function load({ data, steps, results }: Workload): Promise<Job> {
  const edgesOf = (all: Record<string, Data>, prefix = ''): Record<string, Edge> =>
    Object.fromEntries(
      Object.entries(all).map(([name, data]) => [name, edgeOf(prefix + name, data, 'float32')]),
    );
  const graph = new OnnxGraph(true);
  const start = edgesOf(data);
  const made: Record<string, Edge> = {};
  for (const [index, { stage, given = {} }] of steps.entries())
    Object.assign(made, stage(graph, { ...start, ...made, ...edgesOf(given, `step${index}.`) }));

  const tips = Object.values(made).map((edge) =>
    graph.slice(graph.reshape(edge, [edge.shape.reduce((a, b) => a * b, 1)]), 0, 0, 1),
  );
  const outputs = results.map((name) => made[name]);
  const session = await InferenceSession.create(graph.encode([...tips, ...outputs]), {
    executionProviders: ['wasm'],
    externalData: graph.files,
    logSeverityLevel: 4,
    enableCpuMemArena: true,
    enableMemPattern: true,
    // With no inputs, all of the work would be done as the model loads.
    extra: { optimization: { disable_specified_optimizers: 'ConstantFolding' } },
  });
  const namesOf = (edges: Edge[]): string[] => edges.map(({ name }) => name);
  return {
    run: () => session.run({}, namesOf(tips)),
    finish: async () => {},
    async read() {
      const fetched = await session.run({}, namesOf(outputs));
      return Object.fromEntries(
        results.map((name) => [name, fetched[made[name].name].data as Float32Array]),
      );
    },
    dispose: () => session.release(),
    note: Object.values(data).some(({ half }) => half) ? 'in f32' : undefined,
  };
}
