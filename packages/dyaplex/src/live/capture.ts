import { FEATURE_HOP, Resampler, SAMPLE_RATE } from '@dyad/audio';
import type { Hop } from './messages.js';

/** A port's own queue has no bound, so no more than a second of sound is left in it unread. */
export const MOST_UNREAD_HOPS = 50;

/** Cuts two voices at the context's rate into hops at the model's, in the worklet. */
export class Capture {
  private readonly resamplers: Resampler[];
  /** Reused, since the audio thread can ill afford garbage. */
  private readonly hop: Hop = {
    time: 0,
    a: new Float32Array(FEATURE_HOP),
    b: new Float32Array(FEATURE_HOP),
  };
  private filled = 0;
  private hops = 0;
  private unread = 0;

  /** `start` is the time of the first sample. `send` must copy its hop, as posting does. */
  constructor(
    sampleRate: number,
    private readonly start: number,
    private readonly send: (hop: Hop) => void,
  ) {
    this.resamplers = [new Resampler(sampleRate), new Resampler(sampleRate)];
  }

  push(user: Float32Array, agent: Float32Array): void {
    const { hop } = this;
    const a = this.resamplers[0].push(user);
    const b = this.resamplers[1].push(agent);
    for (let i = 0; i < a.length; i++) {
      // One NaN from a faulty node would stay in every running mean downstream.
      hop.a[this.filled] = Number.isFinite(a[i]) ? a[i] : 0;
      hop.b[this.filled] = Number.isFinite(b[i]) ? b[i] : 0;
      if (++this.filled < FEATURE_HOP) continue;
      this.filled = 0;
      hop.time = this.start + (this.hops++ * FEATURE_HOP) / SAMPLE_RATE;
      if (this.unread === MOST_UNREAD_HOPS) continue;
      this.unread++;
      this.send(hop);
    }
  }

  /** The worker has read so many more hops. */
  acknowledge(hops: number): void {
    this.unread -= hops;
  }
}
