import type { VoiceHop } from '../voice-activity.js';

/** Weights from 0 to 1. A mouth is never both round and spread by much. */
export interface Mouth {
  open: number;
  round: number;
  spread: number;
}

/** Decibels against the speaker's usual vowel at which the mouth is shut, and wide open. */
const LEVEL = { shut: -15, wide: 6 };
/** Teeth stay close for hisses and bursts, however loud. */
const UNVOICED_OPENING = 0.35;
const VOWEL_VOICING = 0.6;
/** Mel bands up to 1.3 kHz hold both formants of "oo"; from 1.6 kHz, the second of "ee". */
const LOW_BANDS = [0, 8];
const HIGH_BANDS = [10, 16];
/** Decibels from the speaker's usual balance that shape the lips fully. */
const BALANCE_RANGE = 14;
/** A typical voice's balance, and how many vowel hops it counts for until theirs is known. */
const PRIOR = { balance: -16, hops: 15 };
const BALANCE_HOPS = 400;
/** The share of the way to its goal that each weight moves in a hop. Lips are slower than jaws. */
const RATE = { opening: 0.6, closing: 0.5, lips: 0.35 };

/**
 * Moves one mouth with its owner's voice, causally. Level and spectral balance count only against
 * the speaker's own running means, so neither gain nor a microphone's colour matters.
 */
export class MouthFollower {
  private readonly mouth: Mouth = { open: 0, round: 0, spread: 0 };
  private usualBalance = PRIOR.balance;
  private vowelHops = PRIOR.hops;

  /** Takes this person's next hop from a `VoiceActivityStream`. */
  advance(hop: VoiceHop): Mouth {
    const { mouth } = this;
    const goal = this.goal(hop);
    mouth.open += (goal.open - mouth.open) * (goal.open > mouth.open ? RATE.opening : RATE.closing);
    mouth.round += (goal.round - mouth.round) * RATE.lips;
    mouth.spread += (goal.spread - mouth.spread) * RATE.lips;
    return { ...mouth };
  }

  private goal({ audible, loudness, speechLevel, voicing, logMel }: VoiceHop): Mouth {
    if (!audible) return { open: 0, round: 0, spread: 0 };
    const strength = clamp((loudness - speechLevel - LEVEL.shut) / (LEVEL.wide - LEVEL.shut));
    const balance = bandLevel(logMel, HIGH_BANDS) - bandLevel(logMel, LOW_BANDS);
    const isVowel = voicing > VOWEL_VOICING;
    if (isVowel) {
      this.vowelHops = Math.min(BALANCE_HOPS, this.vowelHops + 1);
      this.usualBalance += (balance - this.usualBalance) / this.vowelHops;
    }
    const brightness = (balance - this.usualBalance) / BALANCE_RANGE;
    const effort = clamp(0.3 + 2 * strength);
    const round = clamp(-brightness) * effort;
    const spread = clamp(brightness) * effort;
    // Rounded and spread vowels are the close ones.
    const opening = isVowel ? 1 - 0.35 * (round + spread) : UNVOICED_OPENING;
    return { open: strength ** 1.3 * opening, round, spread };
  }
}

function bandLevel(logMel: Float32Array, [first, end]: number[]): number {
  let power = 0;
  for (let band = first; band < end; band++) power += 10 ** (logMel[band] / 10);
  return 10 * Math.log10(power);
}

function clamp(value: number): number {
  return Math.min(1, Math.max(0, value));
}
