// A normed projection and the use of a cache that follows it, as one dispatch on WebGPU. Each gives
// nothing where it cannot be, and `Projection` then runs the two in turn.
import * as shaders from '../../generated/shaders.js';
import { dispatch, willOverwrite } from '../../operation.js';
import { scope } from '../../scope.js';
import { sameShape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { attentionOf } from '../attention/attention.js';
import { decodes, splitsFor } from '../attention/decode.js';
import type { KvCache } from '../kv-cache/kv-cache.js';
import { formatOf, quantisedOf } from '../packed/precision.js';
import { teamsFor } from './matvec.js';
import { fusableRows, type Norm, type Weight } from './project.js';
import { rotationOf, type RopeOptions } from '../rope/rope.js';

/** Both shaders bind this many buffers, and quantised weights one more. WebGPU promises only 8. */
const BINDINGS = 10;
/** The threads, and so the most keys, of a workgroup in `project-and-attend.wgsl`. */
const TEAM = 256;
/** Its queries must fit in workgroup memory beside the rest. */
const MOST_HEAD_DIM = 128;

/** Where tokens stand, for RoPE and for the cache. */
export interface Placing extends RopeOptions {
  /** int32 [length] */
  positions: Tensor;
}

const gainOf = ({ weight, epsilon }: Norm) => ({ gain: weight, epsilon });

/** x [batch, length, inputs] -> the queries. The weight's rows are those of queries, keys and values. */
export function projectToCache(
  x: Tensor,
  weight: Weight,
  norm: Norm,
  cache: KvCache,
  placing: Placing,
): Tensor | undefined {
  const { device } = x;
  const { keys, values, positions: keyPositions, width } = cache;
  const [batch, capacity] = keys.shape;
  const count = placing.positions.size;
  const [m, n] = [batch * count, 3 * width];
  const rows = fusableRows(x, weight, { norm });
  if (!rows || device.traits.bindings < BINDINGS + quantisedOf(rows.format)) return;
  if (!sameShape(x.shape, [batch, count, rows.width]) || weight.shape[0] !== n) return;
  if (count > capacity) return;
  return scope(() => {
    const out = device.empty([batch, count, width]);
    const rotation = rotationOf(out, placing.positions, placing);
    for (const tensor of [keys, values, keyPositions]) willOverwrite('KvCache', tensor);
    const product = { ...rows, x, m, n, gated: 0, normed: 1, ...gainOf(norm) };
    const ring = { keys, values, keyPositions, count, capacity, fault: device.fault };
    const cacheFormat = formatOf(cache.precision);
    const teams = teamsFor(device.traits, product);
    const args = { ...product, ...teams, ...rotation, ...ring, cacheFormat, out };
    dispatch(shaders.projectToCache, args, teams.groups);
    return out;
  });
}

/**
 * x [batch, length, inputs] -> what its queries find in the cache. A workgroup makes all the queries of
 * a head, which is too much to repeat for each split of a long cache, or to ask of a software adapter.
 */
export function projectAndAttend(
  x: Tensor,
  weight: Weight,
  norm: Norm,
  cache: KvCache,
  options: Placing & { window?: number },
): Tensor | undefined {
  const { device } = x;
  const { keys, values, precision } = cache;
  const { positions, heads, window } = options;
  const headDim = weight.shape[0] / heads;
  const rows = fusableRows(x, weight, { norm });
  const { software, bindings } = device.traits;
  if (software || bindings < BINDINGS || rows?.format !== formatOf(precision)) return;
  if (keys.shape[1] > TEAM || headDim > MOST_HEAD_DIM) return;
  if (!decodes(device, x.shape[1], headDim, precision)) return;
  return scope(() => {
    const out = device.empty([...x.shape.slice(0, -1), weight.shape[0]]);
    const { turns } = rotationOf(out, positions, options);
    const mask = { queryPositions: positions, keyPositions: cache.positions, window };
    const args = attentionOf(out, keys, values, precision, { heads, ...mask });
    const plan = splitsFor(args, 1);
    const queries = { ...rows, q: x, ...gainOf(norm), turns, team: TEAM };
    const logSums = device.empty([args.batch, args.queries, heads]);
    dispatch(shaders.projectAndAttend, { ...args, ...plan, ...queries, logSums, out }, plan.groups);
    return out;
  });
}
