import { bandStarts, codeParts } from '@dyad/rvq-vae';
import { JOINT } from '@dyad/smplx';
import type { DyaPlexConfig } from './config.js';

/** In place of a code that the model may not see: an invalid frame, or a partner out of view. */
export const WITHHELD = -1;

export interface CodeSlot {
  /** The tokens [start, end) that the slot can hold. */
  band: [start: number, end: number];
  fixed: boolean;
  /** The code describes the legs, which a camera on a desk does not see. */
  legs: boolean;
}

/** How two people's codes become one sequence: `[A] codes [B] codes` for each frame (equation 1). */
export class TokenLayout {
  /** One person's codes in a frame. */
  readonly slots: CodeSlot[];
  /** The slots that are not fixed. */
  readonly drawn: number[];
  /** Tokens in a turn: one person's tag and codes. */
  readonly turnLength: number;
  /** Tokens in a frame. */
  readonly stepLength: number;
  /** The tokens `[A]` and `[B]`, which follow all the bands. */
  readonly tags: [number, number];
  private readonly seesPartner: boolean;

  constructor({ codec, tower }: DyaPlexConfig) {
    const starts = bandStarts(codec, tower.bands);
    this.slots = codeParts(codec).map(({ name, joints }, slot) => ({
      band: [starts[slot], starts[slot] + codec.codebookSize],
      fixed: tower.fixedParts.includes(name),
      legs: joints.includes(JOINT.left_hip),
    }));
    this.drawn = this.slots.flatMap(({ fixed }, slot) => (fixed ? [] : [slot]));
    this.turnLength = this.slots.length + 1;
    this.stepLength = 2 * this.turnLength;
    const tagA = Math.max(...starts) + codec.codebookSize;
    this.tags = [tagA, tagA + 1];
    this.seesPartner = tower.partner;
  }

  /** What depth decoding takes for the frame before the first: nothing but tags. */
  get opening(): number[] {
    return this.tags.flatMap((tag) => Array<number>(this.turnLength).fill(tag));
  }

  /** A withheld code's slot repeats its speaker's tag, so the vocabulary needs no third one. */
  token(speaker: number, slot: number, code: number): number {
    const { band, fixed } = this.slots[slot];
    if (speaker === 0 && !this.seesPartner) return this.tags[0];
    if (fixed) return band[0];
    return code === WITHHELD ? this.tags[speaker] : band[0] + code;
  }

  /** [frames, 2, slots] -> [frames * stepLength] */
  interleave(codes: Int32Array): Int32Array {
    const { length } = this.slots;
    return Int32Array.from({ length: (codes.length / length) * (length + 1) }, (_, index) => {
      const [turn, place] = [Math.floor(index / (length + 1)), index % (length + 1)];
      if (place === 0) return this.tags[turn % 2];
      return this.token(turn % 2, place - 1, codes[turn * length + place - 1]);
    });
  }
}
