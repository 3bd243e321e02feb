import {
  add,
  buffer,
  concat,
  copyInto,
  detach,
  div,
  embedding,
  mean,
  Module,
  mul,
  nearestCode,
  noGradient,
  relu,
  reshape,
  scatterAdd,
  slice,
  squaredError,
  sub,
  type Device,
  type Tensor,
} from '@dyad/core-tensor';
import type { CodecConfig } from './config.js';

const DECAY = 0.99;
/** A code is dead when it gets less than this much of an even share of the batch. */
const DEAD_SHARE = 0.05;

/** The quantised rows, through which gradients pass straight to `latent`, and its pull towards them. */
export function commit(
  latent: Tensor,
  totals: readonly Tensor[],
): { values: Tensor; commitment: Tensor } {
  const commitments = totals.map((total) => reshape(squaredError(latent, total), [1]));
  return {
    values: add(latent, sub(totals[totals.length - 1], detach(latent))),
    commitment: mean(concat(commitments, 0)),
  };
}

/** Each stage codes what the stages before it left over. Codes follow a moving average. */
export class Quantizer extends Module {
  /** [stages, codes, codeDim] */
  readonly codebooks: Tensor;
  /** [stages, codes]: how many rows of a batch each code has lately taken. */
  readonly counts: Tensor;

  constructor(device: Device, stages: number, { codebookSize, codeDim }: CodecConfig) {
    super();
    this.codebooks = buffer(device.zeros([stages, codebookSize, codeDim]));
    this.counts = buffer(device.zeros([stages, codebookSize]));
  }

  /**
   * For each of the first `stages`, [rows, codeDim]: the sum of the codes chosen up to it. When
   * `learning`, this also moves their codes.
   */
  quantise(latent: Tensor, stages: number, learning = false): Tensor[] {
    const totals: Tensor[] = [];
    let total = latent.device.zeros(latent.shape);
    return noGradient(() => {
      for (let stage = 0; stage < stages; stage++) {
        const residual = sub(latent, total);
        if (learning) this.revive(stage, residual);
        const book = this.book(stage);
        const nearest = nearestCode(residual, book);
        totals.push((total = add(total, embedding(book, nearest))));
        if (learning) this.follow(stage, residual, nearest);
      }
      return totals;
    });
  }

  /** The codes of all stages as one table, in which stage s starts at row `s * codebookSize`. */
  table(): Tensor {
    return reshape(this.codebooks, [-1, this.codebooks.shape[2]]);
  }

  private book(stage: number): Tensor {
    return reshape(slice(this.codebooks, 0, stage, stage + 1), this.codebooks.shape.slice(1));
  }

  private countsOf(stage: number): Tensor {
    return reshape(slice(this.counts, 0, stage, stage + 1), [-1, 1]);
  }

  private store(stage: number, book: Tensor, counts: Tensor): void {
    copyInto(this.codebooks, book, stage * book.size);
    copyInto(this.counts, counts, stage * counts.size);
  }

  /** Moves unused codes onto rows spread over the batch. At first every code is unused. */
  private revive(stage: number, rows: Tensor): void {
    const [book, counts] = [this.book(stage), this.countsOf(stage)];
    const evenShare = rows.shape[0] / counts.size;
    const spread = Int32Array.from(
      { length: counts.size },
      (_, code) => (code * rows.shape[0]) / counts.size,
    );
    // Whether a count is under the threshold, as 1 or 0, without leaving the device.
    const surplus = relu(sub(counts, DEAD_SHARE * evenShare));
    const alive = div(surplus, add(surplus, 1e-30));
    const dead = sub(counts.device.full(counts.shape, 1), alive);
    const replacements = embedding(rows, rows.device.ints(spread));
    this.store(
      stage,
      add(mul(book, alive), mul(replacements, dead)),
      add(mul(counts, alive), mul(dead, evenShare)),
    );
  }

  private follow(stage: number, rows: Tensor, nearest: Tensor): void {
    const kept = mul(this.countsOf(stage), DECAY);
    const gathered = (values: Tensor): Tensor =>
      mul(scatterAdd(values, nearest, kept.size), 1 - DECAY);
    const counts = add(kept, gathered(rows.device.full([rows.shape[0], 1], 1)));
    const sums = add(mul(this.book(stage), kept), gathered(rows));
    this.store(stage, div(sums, counts), counts);
  }
}
