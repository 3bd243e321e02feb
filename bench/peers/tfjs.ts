// TensorFlow.js, which runs eagerly, with its fused kernels where it has them.
import * as tf from '@tensorflow/tfjs-core';
// The core's build for Node holds no gradients; this registers them.
import '@tensorflow/tfjs-layers';
import { Unsupported, type Job, type Results } from '../harness/job.js';
import { DISPATCHES_A_SUBMISSION, type Settings } from '../harness/settings.js';
import { ArrayOps } from './array-ops.js';
import type { Ops, Place } from './ops.js';
import { openTfjsWasm } from './tfjs-wasm.js';
import type { Data, Peer, Workload } from './workload.js';

type Tensor = tf.Tensor;
type Tensors = Record<string, Tensor>;

class TfjsOps extends ArrayOps<Tensor> {
  sub = tf.sub<Tensor>;
  mul = tf.mul<Tensor>;
  div = tf.div<Tensor>;
  minimum = tf.minimum<Tensor>;
  sqrt = tf.sqrt<Tensor>;
  rsqrt = tf.rsqrt<Tensor>;
  sigmoid = tf.sigmoid<Tensor>;
  softplus = tf.softplus<Tensor>;
  softmax = tf.softmax<Tensor>;
  logSoftmax = tf.logSoftmax<Tensor>;
  sum = tf.sum<Tensor>;
  reshape = tf.reshape<tf.Rank>;
  transpose = tf.transpose<Tensor>;
  concat = tf.concat<Tensor>;
  add = (a: Tensor, b: Tensor | number): Tensor =>
    tf.add(a, typeof b === 'number' ? tf.scalar(b, a.dtype) : b);
  argmax = (x: Tensor): Tensor => tf.argMax(x, x.rank - 1);
  mean = (x: Tensor): Tensor => tf.mean(x, -1, true);
  reverse = (x: Tensor): Tensor => tf.reverse(x, -1);

  take(table: Tensor, ids: Tensor): Tensor {
    if (tf.getBackend() !== 'wasm') return tf.gather(table, ids);
    // There it lacks the kernel for its own gradient of a gather.
    const [entries, width] = table.shape;
    const gradFunc = (dy: Tensor): Tensor => {
      const chosen = tf.cast(tf.oneHot(tf.reshape(ids, [-1]), entries), 'float32');
      return tf.matMul(chosen, tf.reshape(dy, [-1, width]), true);
    };
    return tf.customGrad(() => ({ value: tf.gather(table, ids), gradFunc }))(table);
  }

  slice(x: Tensor, axis: number, start: number, end: number): Tensor {
    const begin = x.shape.map(() => 0).with(axis, start);
    return tf.slice(x, begin, x.shape.with(axis, end - start));
  }

  matmul(a: Tensor, b: Tensor, transposeB = false): Tensor {
    if (b.rank > 2) return tf.matMul(a, b, false, transposeB);
    const product = tf.matMul(tf.reshape(a, [-1, a.shape[a.rank - 1]]), b, false, transposeB);
    return tf.reshape(product, [...a.shape.slice(0, -1), -1]);
  }

  conv1d(x: Tensor, filter: Tensor, bias: Tensor, dilation: number, left: number): Tensor {
    const y = tf.fused.conv2d({
      x: tf.expandDims<tf.Tensor4D>(x, 1),
      filter: tf.expandDims<tf.Tensor4D>(filter, 0),
      bias,
      strides: 1,
      dilations: [1, dilation],
      pad: [
        [0, 0],
        [0, 0],
        [left, 0],
        [0, 0],
      ],
    });
    return tf.squeeze(y, [1]);
  }

  attention(): never {
    throw new Unsupported('it has no attention of its own');
  }

  fourBitProduct(): never {
    throw new Unsupported('it has no 4-bit weights');
  }

  gradients(
    loss: (parameters: Tensor[]) => Tensor,
    parameters: Tensor[],
  ): { value: Tensor; grads: Tensor[] } {
    return tf.valueAndGrads((...all) => loss(all))(parameters);
  }

  /** Tensors cannot be changed in place, so the cache is made anew. */
  protected store(stored: Tensor, tokens: Tensor, { length }: Place<Tensor>): Tensor {
    // This came from the host, and is still there.
    const [end] = length.dataSync();
    const before = this.slice(stored, 2, 0, end - (tokens.shape[2] ?? 0));
    return tf.concat([before, tokens], 2);
  }

  /** Its caches hold no rows past the last token, so one token needs no mask. */
  override attend(q: Tensor, keys: Tensor, values: Tensor, bias?: Tensor): Tensor {
    const mask = bias && q.shape[1] !== 1 ? this.slice(bias, 1, 0, keys.shape[2] ?? 0) : undefined;
    return super.attend(q, keys, values, mask);
  }
}

function load({ data, steps, results }: Workload, finish: Job['finish'], note?: string): Job {
  const upload = (all: Record<string, Data>): Tensors =>
    Object.fromEntries(
      Object.entries(all).map(([name, { shape, values }]) => [
        name,
        tf.tensor(values instanceof Uint32Array ? new Int32Array(values.buffer) : values, shape),
      ]),
    );
  const start = upload(data);
  const givens = steps.map(({ given = {} }) => upload(given));
  const ops = new TfjsOps();
  let made: Tensors = {};
  const inF32 = Object.values(data).some(({ half }) => half) && 'in f32, as it has no f16';
  return {
    run() {
      tf.dispose(made);
      made = {};
      steps.forEach(({ stage }, index) => {
        const state = { ...start, ...made, ...givens[index] };
        for (const [name, tensor] of Object.entries(
          tf.tidy(() => stage(ops as Ops, state) as Tensors),
        )) {
          made[name]?.dispose();
          made[name] = tensor;
        }
      });
    },
    finish,
    async read() {
      const read: Results = {};
      for (const name of results) read[name] = (await made[name].data()).slice() as Float32Array;
      return read;
    },
    dispose: () => tf.dispose([start, givens, made]),
    note: [inF32, note].filter(Boolean).join('; '),
  };
}

export async function openTfjs({ backend, threads }: Settings): Promise<Peer> {
  tf.enableProdMode();
  if (backend === 'wasm') {
    const used = await openTfjsWasm(threads);
    const note = used === threads ? '' : `on ${used} of ${threads} threads`;
    return { load: async (workload) => load(workload, async () => {}, note) };
  }
  await import('@tensorflow/tfjs-backend-webgpu');
  tf.env().set('WEBGPU_DEFERRED_SUBMIT_BATCH_SIZE', DISPATCHES_A_SUBMISSION);
  if (!(await tf.setBackend('webgpu'))) throw new Error('it could not open webgpu');
  const gpu = tf.backend() as import('@tensorflow/tfjs-backend-webgpu').WebGPUBackend;
  const finish = (): Promise<unknown> => {
    gpu.ensureCommandEncoderReady();
    gpu.endComputePassEncoder();
    gpu.submitQueue();
    return gpu.queue.onSubmittedWorkDone();
  };
  return { load: async (workload) => load(workload, finish) };
}
