// Attention for a few queries, whose time is that of reading the keys and values.
import type { Device } from '../../device.js';
import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch, threads } from '../../operation.js';
import { scope } from '../../scope.js';
import type { Tensor } from '../../tensor.js';
import { formatOf, type FloatPrecision } from '../packed/precision.js';

/** Up to this many queries, tiles would be mostly empty. */
const DECODE_QUERIES = { webgpu: 32, wasm: 11 };
/** The most keys of a workgroup in `split.wgsl`. Several queries need more registers. */
const SPLIT_KEYS = { one: 256, several: 128 };
/** The loads that a thread has in flight. */
const AHEAD = [8, 4, 2, 1];
/** The threads of a workgroup in `attention-serial.wgsl`, and how many keep a CPU busy. */
const SERIAL = { group: 16, threads: 64 };

/** On WASM the splits are equal, of up to a tile of keys, but no more than keep the threads busy. */
const WASM_SPLITS = { tile: 160, most: 16 };

export type AttentionArgs = Parameters<NonNullable<typeof routines.attention.signature>>[0];

const powerOfTwoFrom = (least: number): number => 2 ** Math.ceil(Math.log2(least));

/** The shaders read whole 16-byte vectors of a head. */
export const decodes = (
  { kind }: Device,
  queries: number,
  headDim: number,
  precision: FloatPrecision,
): boolean =>
  queries <= DECODE_QUERIES[kind] &&
  (kind === 'wasm' || headDim % (precision === 'f32' ? 4 : 8) === 0);

export function decode(args: AttentionArgs): Tensor {
  scope(() => (args.out.device.kind === 'wasm' ? decodeOnWasm(args) : decodeOnGpu(args)));
  return args.out;
}

function decodeOnWasm(args: AttentionArgs): void {
  const { batch, queries, heads, headDim, keys } = args;
  const { device } = args.out;
  const { tile, most } = WASM_SPLITS;
  const splits = Math.min(powerOfTwoFrom(Math.max(1, keys / tile)), most);
  const splitKeys = Math.ceil(keys / splits);
  const rows = queries * heads;
  const partials = device.empty([batch, splits, rows, 4 + 8 * Math.ceil(headDim / 8)]);
  device.launch(routines.attendSplits, { ...args, splits, splitKeys, out: partials }, 1);
  device.launch(routines.mergeSplits, { ...args, splits, rows, partials }, 1);
}

type Sizes = Pick<AttentionArgs, 'batch' | 'queries' | 'heads' | 'headDim' | 'format'>;

const vectorsOf = ({ headDim, format }: Sizes): number =>
  headDim / (format === formatOf('f32') ? 4 : 8);

/** The constants of `split.wgsl` other than `team`, and its workgroups. */
export function splitsFor(
  sizes: Sizes,
  splits: number,
): Record<'splits' | 'together' | 'ahead' | 'groups', number> {
  const { batch, queries, heads } = sizes;
  const together = Math.min(queries, 4);
  const [ahead] = AHEAD.filter((count) => vectorsOf(sizes) % count === 0);
  return {
    splits,
    together,
    ahead,
    groups: batch * splits * heads * Math.ceil(queries / together),
  };
}

function decodeOnGpu(args: AttentionArgs): void {
  const { batch, queries, heads, headDim, keys } = args;
  const { device } = args.out;
  const { software } = device.traits;
  const rows = batch * queries * heads;
  if (rows === 0) return;
  const most = queries > 2 ? SPLIT_KEYS.several : SPLIT_KEYS.one;
  const team = powerOfTwoFrom(Math.max(32, headDim / 4, Math.min(keys, most)));
  const splits = software
    ? Math.ceil(Math.min(SERIAL.threads / rows, Math.max(1, keys / 16)))
    : Math.max(1, Math.ceil(keys / team));
  const out = splits > 1 ? device.empty([rows, splits, headDim + 4]) : args.out;
  if (software) {
    const groups = Math.ceil((rows * splits) / SERIAL.group);
    dispatch(shaders.attentionSerial, { ...args, splits, out, vectors: vectorsOf(args) }, groups);
  } else {
    const plan = splitsFor(args, splits);
    dispatch(shaders.attentionSplit, { ...args, ...plan, out, team }, plan.groups);
  }
  if (splits === 1) return;
  dispatch(
    shaders.attentionMerge,
    { ...args, partials: out, rows, splits, ahead: software ? 1 : AHEAD[0] },
    threads(args.out.size / 4),
  );
}
