// Sums on WebGPU, in a fixed order: one pass, or more for a long sum.
import * as shaders from '../../generated/shaders.js';
import { dispatch } from '../../operation.js';
import type { Tensor } from '../../tensor.js';
import { floatsFor } from '../shared/floats.js';

/** The most terms that one thread adds. More would lose precision, and leave a GPU idle. */
const TERMS_PER_THREAD = 64;
const GROUP = { hardware: 256, software: 16 };
/** Threads that read side by side, if the rows are that wide: a line of the cache between them. */
const SIDE_BY_SIDE = 8;

/** x [outer, length, inner] along `length`; with `square`, its squares. */
export interface Summand {
  x: Tensor;
  outer: number;
  length: number;
  inner: number;
  square: number;
}

/** It leaves `parts` partial sums of each output. */
interface Pass {
  parts: number;
  run(out: Tensor, scale?: number, outOffset?: number): void;
}

const powerOfTwoFrom = (least: number): number => 2 ** Math.ceil(Math.log2(Math.max(1, least)));

export function passOver(summand: Summand): Pass {
  const { software } = summand.x.device.traits;
  const lengthwise = summand.inner === 1;
  const { quads, width } = floatsFor(lengthwise ? summand.length : summand.inner);
  const length = summand.length / (lengthwise ? width : 1);
  const inner = summand.inner / (lengthwise ? 1 : width);
  const group = software ? GROUP.software : GROUP.hardware;
  const most = software ? 1 : group / Math.min(SIDE_BY_SIDE, powerOfTwoFrom(inner));
  const slices = Math.min(most, powerOfTwoFrom(length / 4));
  const parts = Math.max(1, Math.ceil(length / (slices * TERMS_PER_THREAD)));
  const shape = { quads, length, inner, group, slices, parts, lengthwise: Number(lengthwise) };
  const groups = Math.ceil((summand.outer * parts * inner) / (group / slices));
  return {
    parts,
    run: (out, scale = 1, outOffset = 0) =>
      dispatch(shaders.sum, { ...summand, ...shape, out, scale, outOffset }, groups),
  };
}

export function sumInPasses(args: Summand & { out: Tensor; scale: number }): void {
  const { parts, run } = passOver(args);
  if (parts === 1) return run(args.out, args.scale);
  const partial = args.x.device.empty([args.outer, parts, args.inner]);
  run(partial);
  sumInPasses({ ...args, x: partial, length: parts, square: 0 });
}
