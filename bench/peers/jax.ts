// jax-js, with each stage under `jit`.
import { defaultDevice, getWebGPUDevice, init, jit, lax, nn, numpy as np } from '@jax-js/jax';
import { valueAndGrad } from '@jax-js/jax';
import type { Job, Results } from '../harness/job.js';
import type { Settings } from '../harness/settings.js';
import { ArrayOps } from './array-ops.js';
import { Q4_BLOCK, type Place } from './ops.js';
import type { Data, Peer, Stage, Workload } from './workload.js';

type Array = np.Array;
type Arrays = Record<string, Array>;

/** jax-js frees what a function is given, unless it is given another reference. */
const use = <X extends Array | number>(x: X): X => (typeof x === 'number' ? x : (x.ref as X));

/** Weights in 16 bits are widened within the kernel that reads them, as ours are. */
const wide = (x: Array): Array => (x.dtype === np.float16 ? x.ref.astype(np.float32) : x.ref);

class JaxOps extends ArrayOps<Array> {
  add = (a: Array, b: Array | number): Array => np.add(a.ref, use(b));
  sub = (a: Array, b: Array): Array => np.subtract(a.ref, b.ref);
  mul = (a: Array, b: Array | number): Array => np.multiply(a.ref, use(b));
  div = (a: Array, b: Array): Array => np.divide(a.ref, b.ref);
  minimum = (a: Array, b: number): Array => np.minimum(a.ref, b);
  sqrt = (x: Array): Array => np.sqrt(x.ref);
  rsqrt = (x: Array): Array => np.reciprocal(np.sqrt(x.ref));
  sigmoid = (x: Array): Array => nn.sigmoid(x.ref);
  softplus = (x: Array): Array => nn.softplus(x.ref);
  softmax = (x: Array): Array => nn.softmax(x.ref, -1);
  logSoftmax = (x: Array): Array => nn.logSoftmax(x.ref, -1);
  argmax = (x: Array): Array => np.argmax(x.ref, -1);
  mean = (x: Array): Array => np.mean(x.ref, -1, { keepdims: true });
  sum = (x: Array): Array => np.sum(x.ref);
  reverse = (x: Array): Array => np.flip(x.ref, -1);
  reshape = (x: Array, shape: number[]): Array => x.ref.reshape(shape);
  transpose = (x: Array, axes: number[]): Array => x.ref.transpose(axes);
  concat = (parts: Array[], axis: number): Array => np.concatenate(parts.map(wide), axis);
  take = (table: Array, ids: Array): Array => np.take(table.ref, ids.ref, 0);

  slice(x: Array, axis: number, start: number, end: number): Array {
    return x.ref.slice(...x.shape.slice(0, axis).map((): [] => []), [start, end]);
  }

  matmul(a: Array, b: Array, transposeB = false): Array {
    const right = transposeB ? np.matrixTranspose(wide(b)) : wide(b);
    if (b.ndim > 2) return np.matmul(a.ref, right);
    const rows = a.ref.reshape([-1, a.shape[a.ndim - 1]]);
    return np.matmul(rows, right).reshape([...a.shape.slice(0, -1), -1]);
  }

  conv1d(x: Array, filter: Array, bias: Array, dilation: number, left: number): Array {
    const options = { rhsDilation: [dilation] };
    const y = lax.convGeneralDilated(x.ref, filter.ref, [1], [[left, 0]], options);
    return y.add(bias.ref.reshape([-1, 1]));
  }

  override silu(x: Array): Array {
    return nn.silu(x.ref);
  }

  attention(q: Array, k: Array, v: Array, heads: number, isCausal: boolean): Array {
    const [query, key, value] = [q, k, v].map((x) =>
      x.ref.reshape([x.shape[0], x.shape[1], heads, -1]),
    );
    return nn.dotProductAttention(query, key, value, { isCausal }).reshape(q.shape);
  }

  fourBitProduct(x: Array, levels: Array, steps: Array): Array {
    const [outputs, blocks] = steps.shape;
    const shifts = np.arange(0, 32, 4, { dtype: np.uint32 });
    const nibbles = np.bitwiseAnd(np.rightShift(np.expandDims(levels.ref, -1), shifts), 15);
    const centred = nibbles.astype(np.float32).reshape([outputs, blocks, Q4_BLOCK]).sub(8);
    return this.matmul(x, centred.mul(np.expandDims(steps.ref, -1)).reshape([outputs, -1]), true);
  }

  gradients(
    loss: (parameters: Array[]) => Array,
    parameters: Array[],
  ): { value: Array; grads: Array[] } {
    const [value, grads] = valueAndGrad(loss)(parameters.map(use));
    return { value, grads };
  }

  /** Arrays cannot be changed in place, so one fused kernel makes the cache anew. */
  protected store(stored: Array, tokens: Array, { last }: Place<Array>): Array {
    const count = tokens.shape[2];
    const index = np
      .arange(stored.shape[2])
      .sub(last.ref)
      .add(count - 1);
    const fresh = np.equal(np.clip(index.ref, 0, count - 1), index.ref).reshape([-1, 1]);
    const rows = count === 1 ? tokens.ref : np.take(tokens.ref, np.clip(index, 0, count - 1), 2);
    return np.where(fresh, rows.astype(stored.dtype), stored.ref);
  }
}

const mapValues = <From, To>(record: Record<string, From>, to: (value: From) => To) =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, to(value)]));

async function load({ data, steps, results }: Workload, onGpu: boolean): Promise<Job> {
  const halves = onGpu && getWebGPUDevice().features.has('shader-f16');
  const loaded: Array[] = [];
  const upload = ({ shape, values, half }: Data): Array => {
    const array = np.array(values as Float32Array<ArrayBuffer>, { shape });
    loaded.push(half && halves ? array.astype(np.float16) : array);
    return loaded[loaded.length - 1];
  };
  const start = mapValues(data, upload);
  const givens = steps.map(({ given = {} }) => mapValues(given, upload));
  if (onGpu) for (const array of loaded) await array.ref.gpuBuffer();

  const ops = new JaxOps();
  // What a stage reads of `start` becomes its constants, so that a call handles no others.
  const compile = (stage: Stage) =>
    jit((state: Arrays) => mapValues(stage(ops, { ...start, ...state }) as Arrays, use));
  const compiled = new Map(steps.map(({ stage }) => [stage, compile(stage)]));
  let made: Arrays = {};
  const freeMade = (): void => Object.values(made).forEach((array) => array.dispose());
  let latest: Array;

  return {
    async run() {
      freeMade();
      made = {};
      for (const [index, { stage }] of steps.entries()) {
        const state = mapValues({ ...made, ...givens[index] }, use);
        for (const [name, array] of Object.entries(compiled.get(stage)?.(state) ?? {})) {
          made[name]?.dispose();
          latest = made[name] = array;
        }
        // Work is lazy. Either call starts all of the stage's, and the first reads nothing back.
        await (onGpu ? latest.ref.gpuBuffer() : latest.blockUntilReady());
      }
    },
    finish: () => latest.blockUntilReady(),
    async read() {
      const read: Results = {};
      for (const name of results) read[name] = (await wide(made[name]).data()) as Float32Array;
      return read;
    },
    dispose() {
      freeMade();
      for (const resource of [...loaded, ...compiled.values()]) resource.dispose();
    },
    note: !halves && Object.values(data).some(({ half }) => half) ? 'in f32' : undefined,
  };
}

export async function openJax({ backend }: Settings): Promise<Peer> {
  if (!(await init(backend)).includes(backend)) throw new Error(`it could not open ${backend}`);
  defaultDevice(backend);
  return { load: (workload) => load(workload, backend === 'webgpu') };
}
