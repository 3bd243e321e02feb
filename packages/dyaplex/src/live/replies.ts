// A tower that speaks makes its voice 80 ms at a time, just before it is due and never quite on the beat.
import { concat, Resampler, SAMPLE_RATE } from '@dyad/audio';

/** Seconds over which the voice fades where it runs dry, and where it resumes. */
const FADE = 0.005;
/** Seconds that a reply waits after a gap, so that the next may be this much later and still join it. */
const SLACK = 0.03;
/** The peak of a reply that can be left out unheard: -50 dB. */
const QUIET = 0.003;

/** The agent's own voice on its way to the loudspeaker, in the worklet. */
export class Replies {
  private readonly resampler: Resampler;
  /** At the context's rate. */
  private queue: Float32Array = new Float32Array();
  /** Samples until the queue begins to play. */
  private wait = 0;
  private gain = 0;

  constructor(private readonly rate: number) {
    this.resampler = new Resampler(SAMPLE_RATE, rate);
  }

  /** Seconds until a reply that came now would be heard. */
  get delay(): number {
    return (this.wait + this.queue.length) / this.rate;
  }

  add(reply: Float32Array): void {
    // One slow step would delay all the rest of the conversation, so pauses make the time up.
    const canSpare = this.delay > reply.length / SAMPLE_RATE + SLACK;
    if (canSpare && reply.every((sample) => Math.abs(sample) < QUIET)) return;
    if (this.queue.length === 0) this.wait = Math.round(SLACK * this.rate);
    // A decoder's output has no bound, and a NaN would stay in the page's filters.
    const safe = reply.map((sample) => Math.max(-1, Math.min(1, sample || 0)));
    this.queue = concat([this.queue, this.resampler.push(safe)]);
  }

  mixInto(output: Float32Array): void {
    const { queue } = this;
    const slope = 1 / (FADE * this.rate);
    const waited = Math.min(this.wait, output.length);
    const played = Math.min(queue.length, output.length - waited);
    for (let i = 0; i < played; i++) {
      this.gain = Math.min(1, this.gain + slope, (queue.length - 1 - i) * slope);
      output[waited + i] += this.gain * queue[i];
    }
    this.wait -= waited;
    if (played > 0) this.queue = queue.subarray(played);
  }
}
