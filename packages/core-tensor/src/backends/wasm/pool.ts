import { WORKER_SCRIPT } from '../../generated/worker.js';
import { Board, BOARD_BYTES, SPIN_MS, type Job, type Share } from './board.js';
import type { Thread, ThreadSource } from './threads.js';
import type { WorkerSetup } from './worker.js';

/** The most that the workers' past help may excuse: enough for one hiccup of an idle machine. */
const CREDIT_MS = 100;
/** How long the workers are left alone for what is lost beyond that. */
const REST_PER_LOST_MS = 16;
const LONGEST_REST_MS = 500;
/** Of brief jobs. A prime, so that it does not fall in step with a model's layers. */
const TIMED_ONE_IN = 13;

/** A brief job's time stands for those that were not timed, but a stall in it only for itself. */
const forAll = (ms: number, { brief }: Job): number =>
  brief ? ms + (TIMED_ONE_IN - 1) * Math.min(ms, SPIN_MS) : ms;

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
  private briefJobs = 0;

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
  share(job: Job, run: (share: Share) => void): boolean {
    const { board } = this;
    const { steps } = job;
    const turn = job.brief ? (this.briefJobs = (this.briefJobs + 1) % TIMED_ONE_IN) : 0;
    const timed = turn === 0;
    const posting = timed ? performance.now() : 0;
    let share: Share | undefined = board.post(job);
    const working = timed ? performance.now() : 0;
    let [done, trapped] = [0, false];
    for (; share; share = board.claim('front')) {
      try {
        run(share);
      } catch {
        trapped = true;
      }
      done = share[1];
    }
    let saved = 0;
    if (timed) {
      const helped = Math.min(steps / done - 1, this.workers.length);
      const own = forAll(performance.now() - working, job);
      saved = own * helped - forAll(working - posting, job);
    }
    if (!board.expect(steps - done)) {
      const waiting = performance.now();
      board.join(this.maySleep ? waiting + SPIN_MS : Infinity);
      saved -= performance.now() - waiting;
    }
    if (saved !== 0) this.book(saved);
    return !board.takeTrap() && !trapped;
  }

  /** Each worker leaves its loop, and ends by itself. */
  close(): void {
    this.board.close();
  }

  private book(saved: number): void {
    this.credit = Math.min(Math.max(this.credit, 0) + saved, CREDIT_MS);
    if (this.credit >= 0) return;
    this.restsUntil =
      performance.now() + Math.min(-this.credit * REST_PER_LOST_MS, LONGEST_REST_MS);
  }
}
