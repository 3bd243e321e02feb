import { concat, FEATURE_HOP, Resampler, SAMPLE_RATE } from '@dyad/audio';
import type { Hop } from './messages.js';

/** A port's own queue has no bound, so no more than a second of sound is left in it unread. */
export const MOST_UNREAD_HOPS = 50;

/** Cuts two voices at the context's rate into hops at the model's, in the worklet. */
export class Capture {
  private readonly resamplers: Resampler[];
  /** Of each voice, less than a hop. */
  private held: Float32Array[] = [new Float32Array(), new Float32Array()];
  private hops = 0;
  private unread = 0;

  /** `start` is the time of the first sample. */
  constructor(
    sampleRate: number,
    private readonly start: number,
    private readonly send: (hop: Hop) => void,
  ) {
    this.resamplers = [new Resampler(sampleRate), new Resampler(sampleRate)];
  }

  push(...voices: [user: Float32Array, agent: Float32Array]): void {
    // One NaN from a faulty node would stay in every running mean downstream.
    const finite = voices.map((voice) => voice.map((x) => (Number.isFinite(x) ? x : 0)));
    this.held = this.held.map((held, i) => concat([held, this.resamplers[i].push(finite[i])]));
    for (; this.held[0].length >= FEATURE_HOP; this.hops++) {
      const [a, b] = this.held.map((held) => held.slice(0, FEATURE_HOP));
      this.held = this.held.map((held) => held.subarray(FEATURE_HOP));
      if (this.unread === MOST_UNREAD_HOPS) continue;
      this.unread++;
      this.send({ time: this.start + (this.hops * FEATURE_HOP) / SAMPLE_RATE, a, b });
    }
  }

  /** The worker has read a hop. */
  acknowledge(): void {
    this.unread--;
  }
}
