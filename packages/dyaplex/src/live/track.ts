/** Seconds of keys that are kept: more than any loudspeaker's latency. */
const MEMORY = 2;
/** A lag of one interval is forgotten by this much a second; twice the lag, four times as fast. */
const CATCH_UP = 0.01;
/** The delay settles, over this many seconds, an eighth of an interval above the least that will do. */
const SETTLING = 0.25;
const MARGIN = 1 / 8;
/** So many seconds without a key are a pause in the sound, and say nothing of how late keys come. */
const PAUSE = 0.5;

/**
 * Timed keys that arrive in bursts, played back smoothly. The playhead trails the clock by just
 * enough to have a key ahead of it: the delay rises at once when it runs dry, and then sinks.
 */
export class Track<Key> {
  private readonly keys: { time: number; key: Key }[] = [];
  private now = 0;
  /** The longest that the newest key has lately been behind the clock. */
  private lag = 0;
  private delay = 0;

  /** `interval` is the seconds between bursts. */
  constructor(
    private readonly interval: number,
    private readonly mix: (from: Key, to: Key, share: number) => Key,
  ) {}

  get length(): number {
    return this.keys.length;
  }

  add(time: number, key: Key): void {
    const { keys } = this;
    const gap = time - (keys.at(-1)?.time ?? -Infinity);
    if (gap <= 0) return;
    if (gap > PAUSE) this.lag = this.delay = 0;
    keys.push({ time, key });
    while (keys.length > 2 && keys[1].time < time - MEMORY) keys.shift();
  }

  /** The key to show when the clock says `now`, and the time that it stands for. */
  at(now: number): { time: number; key: Key } | undefined {
    const { keys } = this;
    const newest = keys.at(-1);
    if (!newest) return undefined;
    const elapsed = Math.max(0, now - this.now);
    this.now += elapsed;
    const lag = this.now - newest.time;
    this.lag = Math.max(lag, 1 / (1 / this.lag + (elapsed * CATCH_UP) / this.interval ** 2));
    const wanted = this.lag && this.lag + MARGIN * this.interval;
    this.delay += (wanted - this.delay) * Math.min(1, elapsed / SETTLING);
    this.delay = Math.max(this.delay, lag);

    const time = this.now - this.delay;
    const next = keys.findIndex((key) => key.time > time);
    if (next <= 0) return next === 0 ? keys[0] : newest;
    const [from, to] = [keys[next - 1], keys[next]];
    return { time, key: this.mix(from.key, to.key, (time - from.time) / (to.time - from.time)) };
  }
}
