// Densifying and pruning, on the host, between steps of the optimiser.
import type { HostTensors } from '@dyad/core-tensor';
import { rotationAxes } from '../cpu/project.js';

/** Fainter than this, a splat is removed. */
const MIN_OPACITY = 0.02;
/** The halves of a split lie this many deviations from the old centre, and are this much as long. */
const SPLIT_OFFSET = 0.6;
const SPLIT_LENGTH = 0.7;
const SPLIT_WIDTH = 0.9;

const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));
export const logit = (share: number): number => Math.log(share / (1 - share));

/** The given rows of each tensor. Scalars stay as they are. */
export function gatherRows(tensors: HostTensors, rows: readonly number[]): HostTensors {
  const entries = Object.entries(tensors).map(([name, tensor]) => {
    if (tensor.shape.length === 0) return [name, tensor];
    const width = tensor.data.length / tensor.shape[0];
    const data = new Float32Array(rows.length * width);
    rows.forEach((row, i) =>
      data.set(tensor.data.subarray(row * width, (row + 1) * width), i * width),
    );
    return [name, { shape: [rows.length, ...tensor.shape.slice(1)], data }];
  });
  return Object.fromEntries(entries);
}

/**
 * Drops the faint splats, then splits those that were pulled on hardest until there are `wanted`.
 * `rows` says which old splat each new one comes from.
 */
export function refine(
  parameters: HostTensors,
  pulls: ArrayLike<number>,
  wanted: number,
): { parameters: HostTensors; rows: number[] } {
  const all = [...parameters.logits.data.keys()];
  const solid = all.filter((i) => sigmoid(parameters.logits.data[i]) > MIN_OPACITY);
  const kept = (solid.length > 0 ? solid : all).sort((i, j) => pulls[j] - pulls[i]);
  const splits = Math.max(0, Math.min(wanted - kept.length, Math.ceil(kept.length / 2)));
  const rows = [...kept, ...kept.slice(0, splits)];
  const refined = gatherRows(parameters, rows);

  const { means, rotations, logScales, logits } = refined;
  const axes = new Float64Array(9);
  for (let first = 0; first < splits; first++) {
    const scales = [...logScales.data.subarray(3 * first, 3 * first + 3)];
    const longest = scales.indexOf(Math.max(...scales));
    rotationAxes(axes, Float64Array.from(rotations.data.subarray(4 * first, 4 * first + 4)));
    // The halves overlap only in part, so each keeps more than the half that would stack to the whole.
    const opacity = 1 - (1 - sigmoid(logits.data[first])) ** 0.7;
    for (const [half, side] of [
      [first, -1],
      [kept.length + first, 1],
    ]) {
      for (let c = 0; c < 3; c++) {
        means.data[3 * half + c] +=
          side * SPLIT_OFFSET * Math.exp(scales[longest]) * axes[3 * longest + c];
        logScales.data[3 * half + c] += Math.log(c === longest ? SPLIT_LENGTH : SPLIT_WIDTH);
      }
      logits.data[half] = logit(Math.min(opacity, 0.99));
    }
  }
  return { parameters: refined, rows };
}
