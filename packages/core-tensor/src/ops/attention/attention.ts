import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import {
  dispatch,
  emptyLike,
  expectIntegers,
  expectType,
  kernel,
  mismatch,
  operation,
  threads,
} from '../../operation.js';
import { sameShape } from '../../shape.js';
import { activeTape } from '../../tape.js';
import type { Tensor } from '../../tensor.js';
import { formatOf, type FloatPrecision } from '../packed/precision.js';
import { positionsFit } from '../rope/rope.js';
import { floatsFor } from '../shared/floats.js';
import { decode, decodes, type AttentionArgs } from './decode.js';
import { walkFor } from './walk.js';

/** The scratch space of both back ends is sized for these. */
const MAX_HEAD_DIM = 256;
const MAX_HEADS = 256;
const NO_WINDOW = 2 ** 31 - 1;

const tiled = kernel(routines.attention, (args) => {
  const walk = walkFor(args.q.device, args.batch * args.heads, args.queries, args.headDim);
  dispatch(shaders.attention, { ...args, ...walk }, walk.groups);
});

const summarise = kernel(routines.attentionStatistics, (args) => {
  const { quads } = floatsFor(args.headDim);
  dispatch(shaders.attentionStatistics, { ...args, quads }, threads(args.rows));
});

/** `out` is the gradient of the queries. On the GPU each row has one writer, so each input takes a pass. */
const backward = kernel(routines.attentionGradient, (args) => {
  const { batch, heads, keyHeads, queries, keys, headDim } = args;
  const format = formatOf('f32');
  for (const [input, out] of [args.out, args.dk, args.dv].entries()) {
    const [planes, count] = input === 0 ? [batch * heads, queries] : [batch * keyHeads, keys];
    const walk = walkFor(out.device, planes, count, headDim);
    dispatch(shaders.attentionGradient, { ...args, ...walk, format, input, out }, walk.groups);
  }
});

export interface AttentionOptions {
  /** The heads of `q`. Keys and values may have fewer, each serving consecutive query heads. */
  heads: number;
  /** int32, [queries] or [batch, queries]. Without positions, every query sees every key. */
  queryPositions?: Tensor;
  /** int32, [keys] or [batch, keys]. A negative position hides its key. */
  keyPositions?: Tensor;
  /** A query sees the keys with `queryPosition - window < keyPosition <= queryPosition`. */
  window?: number;
  /** The factor of the scores: `1 / sqrt(headDim)` by default. */
  scale?: number;
}

function checkShapes(
  q: Tensor,
  k: Tensor,
  v: Tensor,
  heads: number,
  precision: FloatPrecision,
): { headDim: number; keyHeads: number } {
  expectType('attention', 'float32', precision === 'f32' ? { q, k, v } : { q });
  expectIntegers('attention', 1, { heads });
  const headDim = q.shape[2] / heads;
  const keyHeads = (k.shape[2] * (precision === 'f32' ? 1 : 2)) / headDim;
  const divides = [headDim, keyHeads, heads / keyHeads].every(Number.isInteger);
  if (
    !divides ||
    q.shape.length !== 3 ||
    k.shape.length !== 3 ||
    k.shape[0] !== q.shape[0] ||
    !sameShape(k.shape, v.shape)
  ) {
    throw mismatch(
      'attention',
      'q [batch, queries, heads * headDim], and k and v [batch, keys, keyHeads * headDim] with keyHeads dividing heads',
      { q, k, v, heads },
    );
  }
  if (headDim > MAX_HEAD_DIM || heads > MAX_HEADS) {
    throw mismatch('attention', `at most ${MAX_HEADS} heads of at most ${MAX_HEAD_DIM} values`, {
      heads,
      headDim,
    });
  }
  return { headDim, keyHeads };
}

/** The mask as the kernels take it. A window of 0 means no mask, and the positions go unread. */
function maskOf(q: Tensor, k: Tensor, { queryPositions, keyPositions, window }: AttentionOptions) {
  if (!queryPositions && !keyPositions && window === undefined) {
    return {
      queryPositions: q,
      keyPositions: k,
      queryPositionStride: 0,
      keyPositionStride: 0,
      window: 0,
    };
  }
  if (
    !queryPositions ||
    !keyPositions ||
    !positionsFit(queryPositions, q) ||
    !positionsFit(keyPositions, k)
  ) {
    throw mismatch(
      'attention',
      'both queryPositions and keyPositions, each [length] or [batch, length]',
      { q, k, queryPositions, keyPositions },
    );
  }
  window = Math.min(window ?? NO_WINDOW, NO_WINDOW);
  expectType('attention', 'int32', { queryPositions, keyPositions });
  expectIntegers('attention', 1, { window });
  const stride = (positions: Tensor, length: number): number =>
    positions.size > length ? length : 0;
  return {
    queryPositions,
    keyPositions,
    queryPositionStride: stride(queryPositions, q.shape[1]),
    keyPositionStride: stride(keyPositions, k.shape[1]),
    window,
  };
}

/** Checks the arguments of `attendStored`, and gives them as the kernels take them. */
export function attentionOf(
  q: Tensor,
  k: Tensor,
  v: Tensor,
  precision: FloatPrecision,
  options: AttentionOptions,
): Omit<AttentionArgs, 'out' | 'logSums'> {
  const { heads } = options;
  const { headDim, keyHeads } = checkShapes(q, k, v, heads, precision);
  const [batch, queries] = q.shape;
  const scale = options.scale ?? 1 / Math.sqrt(headDim);
  const sizes = { batch, queries, keys: k.shape[1], heads, keyHeads, headDim };
  return { q, k, v, ...sizes, scale, format: formatOf(precision), ...maskOf(q, k, options) };
}

/**
 * Scaled dot-product attention over [batch, length, heads * headDim], with a running softmax that
 * never stores the scores. A query that sees no key gives zeros.
 */
export function attention(q: Tensor, k: Tensor, v: Tensor, options: AttentionOptions): Tensor {
  return attendStored(q, k, v, 'f32', options);
}

/** `attention` over keys and values of a precision. Those of 16 bits lie two to an int32. */
export function attendStored(
  q: Tensor,
  k: Tensor,
  v: Tensor,
  precision: FloatPrecision,
  options: AttentionOptions,
): Tensor {
  const { queryPositions, keyPositions } = options;
  const args = attentionOf(q, k, v, precision, options);
  const { batch, queries, heads, headDim } = args;
  const { device } = q;
  // The logarithm of each softmax's denominator, from which the backward pass redoes the scores.
  const logSums = device.empty([batch, queries, heads, 1]);
  const forward = decodes(device, queries, headDim, precision) ? decode : tiled;
  const result = operation(
    'attention',
    { q, k, v, queryPositions, keyPositions },
    {
      forward: () => forward({ ...args, logSums, out: emptyLike(q) }),
      gradient(dy, y) {
        if (precision !== 'f32')
          throw new Error(
            `attention: no gradient passes a cache in ${precision}; train with one in f32.`,
          );
        // One tensor for both numbers of a row, because a shader may bind only eight.
        const out = device.empty([batch, queries, heads, 2]);
        const statistics = summarise({ logSums, y, dy, out, rows: logSums.size, headDim });
        const [dk, dv] = [emptyLike(k), emptyLike(v)];
        const dq = backward({ ...args, dy, statistics, dk, dv, out: emptyLike(q) });
        return { q: () => dq, k: () => dk, v: () => dv, queryPositions: null, keyPositions: null };
      },
    },
  );
  if (!activeTape()) logSums.dispose();
  return result;
}
