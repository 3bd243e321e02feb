// What the threads of a device tell each other. One call at a time is posted, as a number of steps,
// and threads claim runs of them. Nothing is assigned: what no worker claims, the caller does.

/** A routine's call. It is a list of numbers, so that posting one is a copy. */
export type Posting = readonly [
  /** Where the routine's module lies in memory, and which of its exports it is. */
  address: number,
  bytes: number,
  index: number,
  items: number,
  /** The items of a step. */
  step: number,
  ...args: number[],
];

export interface Job {
  /** Its own, and the same at each replay, so that a worker need not read the call again. */
  readonly id: number;
  readonly steps: number;
  /** The steps of the smallest share that is worth claiming. */
  readonly least: number;
  readonly call: Posting;
  /** It is so short that reading the clock would slow it. */
  readonly brief: boolean;
}

/** The steps [first, end). */
export type Share = readonly [first: number, end: number];

/** Both ends of the unclaimed steps fit in one word. */
export const MAX_STEPS = 0x7fff;
export const BOARD_BYTES = 2048;

// Words. A cache line takes up to 0.25 µs to pass between cores, so those of a call share one.
const UNCLAIMED = 0;
/** The steps that workers have ever finished. It wraps round. */
const FINISHED = 1;
const TRAPPED = 2;
const CALLER_SLEEPS = 3;
const LEAST = 4;
const AWAKE = 64;
// Doubles. The call follows its length.
const ID = 3;
const CALL = 64;
/** In place of the unclaimed steps. */
const CLOSED = -1;

/** Longer than the gaps between a model's calls, as waking a thread takes tens of microseconds. */
export const SPIN_MS = 0.2;
const SPINS_PER_CLOCK = 256;
/** After this many wakings in which spinning found nothing, a worker spins only at one waking in `RETRY`. */
const PATIENCE = 4;
const RETRY = 32;

const span = (first: number, end: number): number => (first < end ? (first << 16) | end : 0);

export class Board {
  private readonly words: Int32Array;
  private readonly numbers: Float64Array;
  /** For the caller: what `FINISHED` will be when the workers have done all that they claimed. */
  private awaited = 0;

  constructor(
    readonly buffer: SharedArrayBuffer,
    private readonly threads: number,
  ) {
    this.words = new Int32Array(buffer);
    this.numbers = new Float64Array(buffer);
  }

  /** This and `call` stay the same for as long as this thread has an unfinished share. */
  get id(): number {
    return this.numbers[ID];
  }

  get call(): Posting {
    const call = [];
    for (let i = 1; i <= this.numbers[CALL]; i++) call.push(this.numbers[CALL + i]);
    return call as unknown as Posting;
  }

  /** Offers all but the first share, which is returned, and wakes as many workers as could help. */
  post({ id, steps, least, call }: Job): Share {
    const { words, numbers } = this;
    numbers[CALL] = call.length;
    for (let i = 0; i < call.length; i++) numbers[CALL + 1 + i] = call[i];
    numbers[ID] = id;
    words[LEAST] = least;
    const first = this.shareOf(steps, least);
    Atomics.store(words, UNCLAIMED, span(first, steps));
    const helpers = Math.min(this.threads, Math.ceil(steps / least)) - 1;
    const missing = helpers - Atomics.load(words, AWAKE);
    if (missing > 0) Atomics.notify(words, UNCLAIMED, missing);
    return [0, first];
  }

  /** The caller takes from the front and workers from the back, so that data tends to stay in one core's cache. */
  claim(side: 'front' | 'back'): Share | undefined {
    for (;;) {
      const seen = Atomics.load(this.words, UNCLAIMED);
      if (seen <= 0) return undefined;
      const first = seen >> 16;
      const end = seen & MAX_STEPS;
      const size = this.shareOf(end - first, this.words[LEAST]);
      const rest = side === 'front' ? span(first + size, end) : span(first, end - size);
      if (Atomics.compareExchange(this.words, UNCLAIMED, seen, rest) === seen)
        return side === 'front' ? [first, first + size] : [end - size, end];
    }
  }

  /** For a worker. */
  finish([first, end]: Share, trapped: boolean): void {
    const { words } = this;
    if (trapped) Atomics.store(words, TRAPPED, 1);
    Atomics.add(words, FINISHED, end - first);
    if (Atomics.load(words, CALLER_SLEEPS)) Atomics.notify(words, FINISHED);
  }

  /** Whether the workers finish these many steps at once, as they mostly do. If not, call `join`. */
  expect(steps: number): boolean {
    this.awaited = (this.awaited + steps) | 0;
    for (let i = 0; i < SPINS_PER_CLOCK; i++)
      if (Atomics.load(this.words, FINISHED) === this.awaited) return true;
    return false;
  }

  /** Returns when the workers have finished what is expected of them. */
  join(sleepAt: number): void {
    const { words } = this;
    for (let seen; (seen = Atomics.load(words, FINISHED)) !== this.awaited;) {
      if (this.spinWhile(FINISHED, seen, sleepAt)) continue;
      Atomics.store(words, CALLER_SLEEPS, 1);
      Atomics.wait(words, FINISHED, seen);
      Atomics.store(words, CALLER_SLEEPS, 0);
    }
  }

  /** Whether a worker has trapped since this was last asked. */
  takeTrap(): boolean {
    return Boolean(Atomics.load(this.words, TRAPPED) && Atomics.exchange(this.words, TRAPPED, 0));
  }

  /** A worker's life: it runs the shares that it gets, and sleeps when it has had none for a while. */
  serve(run: (share: Share) => void): void {
    const { words } = this;
    const help = (): boolean => {
      let helped = false;
      for (let share; (share = this.claim('back')); helped = true) run(share);
      return helped;
    };
    // Spinning finds no work if calls are far apart, or if it keeps the caller from its core.
    for (let wakings = 0; Atomics.load(words, UNCLAIMED) !== CLOSED; wakings++) {
      Atomics.add(words, AWAKE, 1);
      help();
      if (wakings < PATIENCE || wakings % RETRY === 0) {
        let deadline = performance.now() + SPIN_MS;
        while (
          this.spinWhile(UNCLAIMED, 0, deadline) &&
          Atomics.load(words, UNCLAIMED) !== CLOSED
        ) {
          if (!help()) continue;
          wakings = 0;
          deadline = performance.now() + SPIN_MS;
        }
      }
      Atomics.sub(words, AWAKE, 1);
      Atomics.wait(words, UNCLAIMED, 0);
    }
  }

  close(): void {
    Atomics.store(this.words, UNCLAIMED, CLOSED);
    Atomics.notify(this.words, UNCLAIMED);
  }

  /** Shares shrink as the work runs out, so that all threads end together. */
  private shareOf(unclaimed: number, least: number): number {
    const size = Math.max(least, Math.ceil(unclaimed / (this.threads + 1)));
    return unclaimed - size < least / 2 ? unclaimed : size;
  }

  /** Whether the word changed before the deadline. */
  private spinWhile(word: number, value: number, deadline: number): boolean {
    do {
      for (let i = 0; i < SPINS_PER_CLOCK; i++)
        if (Atomics.load(this.words, word) !== value) return true;
    } while (performance.now() < deadline);
    return false;
  }
}
