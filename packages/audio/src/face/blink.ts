/** Median seconds between blinks. People blink more while they talk. */
const INTERVAL = { listening: 3.4, talking: 2.3 };
/** The standard deviation of an interval's logarithm. */
const SPREAD = 0.55;
/** Seconds. A lid falls faster than it rises, and rests shut long enough to show at 24 fps. */
const LID = { falling: 0.07, shut: 0.05, rising: 0.16 };
const DURATION = LID.falling + LID.shut + LID.rising;

/** Blinks at irregular, log-normal intervals. One seed gives one sequence. */
export class Blinker {
  private state: number;
  private sinceBlink = Infinity;
  /** The wait for the next blink, in median intervals. */
  private wait: number;

  constructor(seed = 0) {
    this.state = seed | 0;
    this.wait = this.drawWait() * this.uniform();
  }

  /** Lets some time pass, and returns how shut the lids are, from 0 to 1. */
  advance(seconds: number, talking = false): number {
    this.sinceBlink += seconds;
    this.wait -= seconds / (talking ? INTERVAL.talking : INTERVAL.listening);
    if (this.wait <= 0 && this.sinceBlink >= DURATION) {
      this.sinceBlink = 0;
      this.wait = this.drawWait();
    }
    const time = this.sinceBlink;
    const shut = Math.max(0, Math.min(time / LID.falling, 1, (DURATION - time) / LID.rising));
    return shut * shut * (3 - 2 * shut);
  }

  private drawWait(): number {
    const radius = Math.sqrt(-2 * Math.log(1 - this.uniform()));
    return Math.exp(SPREAD * radius * Math.cos(2 * Math.PI * this.uniform()));
  }

  /** SplitMix32, from 0 up to 1. */
  private uniform(): number {
    let bits = (this.state = (this.state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }
}
