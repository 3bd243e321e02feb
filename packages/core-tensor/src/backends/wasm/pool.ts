import { WORKER_SCRIPT } from '../../generated/worker.js';
import { Board, BOARD_BYTES, SPIN_MS, type Job, type Share } from './board.js';
import type { Thread, ThreadSource } from './threads.js';
import type { WorkerSetup } from './worker.js';

/** The most that the workers' past help may excuse: enough for one hiccup of an idle machine. */
const CREDIT_MS = 100;
/** How long the workers are left alone for what is lost beyond that. */
const REST_PER_LOST_MS = 16;
const LONGEST_REST_MS = 500;

/** A page's main thread may not. */
function canSleep(): boolean {
  try {
    return Boolean(Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 1));
  } catch {
    return false;
  }
}

/** Workers that help the calling thread with one routine at a time. */
export class Pool {
  private readonly maySleep = canSleep();
  /** The time that the workers have saved, less the time spent waking and awaiting them. */
  private credit = CREDIT_MS;
  private restsUntil = 0;

  /** One worker for each address of scratch. It rejects if any cannot start. */
  static async start(
    source: ThreadSource,
    memory: WebAssembly.Memory,
    scratches: readonly number[],
  ): Promise<Pool> {
    const threads = scratches.length + 1;
    const board = new Board(new SharedArrayBuffer(BOARD_BYTES), threads);
    const workers: Thread[] = [];
    try {
      await Promise.all(
        scratches.map(async (scratch) => {
          const worker = source.spawn(WORKER_SCRIPT);
          workers.push(worker);
          const setup: WorkerSetup = { memory, scratch, board: board.buffer, threads };
          await worker.start(setup);
        }),
      );
    } catch (error) {
      for (const worker of workers) worker.terminate();
      throw error;
    }
    return new Pool(board, workers);
  }

  private constructor(
    private readonly board: Board,
    private readonly workers: readonly Thread[],
  ) {}

  get threads(): number {
    return this.workers.length + 1;
  }

  /**
   * On a machine with more threads than cores, a worker loses its core in the middle of a share, and
   * the caller waits. When that has cost more than the help was worth, it works alone for a while.
   */
  get isResting(): boolean {
    return this.credit < 0 && performance.now() < this.restsUntil;
  }

  /** Does all the steps of a job, by `run` on this thread. It returns false if any of them trapped. */
  share(job: Job, steps: number, run: (share: Share) => void): boolean {
    const { board } = this;
    const posting = performance.now();
    let share: Share | undefined = board.post(job, steps);
    const working = performance.now();
    let [done, trapped] = [0, false];
    for (; share; share = board.claim('front')) {
      try {
        run(share);
      } catch {
        trapped = true;
      }
      done = share[1];
    }
    const waiting = performance.now();
    const whole = board.join(steps - done, this.maySleep ? waiting + SPIN_MS : Infinity);
    const end = performance.now();

    const saved = (waiting - working) * Math.min(steps / done - 1, this.workers.length);
    const lost = working - posting + (end - waiting);
    this.credit = Math.min(Math.max(this.credit, 0) + saved - lost, CREDIT_MS);
    this.restsUntil = end + Math.min(-this.credit * REST_PER_LOST_MS, LONGEST_REST_MS);
    return whole && !trapped;
  }

  /** Each worker leaves its loop, and ends by itself. */
  close(): void {
    this.board.close();
  }
}
