import { signal, type Signal } from '@preact/signals';
import type { Format } from './jobs/export.js';
import type { Who } from './people.js';

export interface Task {
  /** A new task replaces a running one of its kind. Each person and each export is a kind. */
  kind: 'files' | 'model' | 'take' | 'live' | Who | Format;
  label: string;
  /** From 0 to 1, where it is known. */
  progress: Signal<number | undefined>;
  signal: AbortSignal;
  cancel(): void;
}

/** What the studio is busy with, and what last went wrong. */
export class Tasks {
  readonly running = signal<Task[]>([]);
  readonly problem = signal<string>();
  /** The problem stays until it is dismissed, or this is tried again. */
  private failed?: Task['kind'];

  /** Never rejects: a failure becomes the `problem`, unless the task was cancelled. */
  async run(kind: Task['kind'], label: string, work: (task: Task) => Promise<void>): Promise<void> {
    this.cancel(kind);
    const controller = new AbortController();
    const end = (): void => {
      this.running.value = this.running.value.filter((other) => other !== task);
    };
    const task: Task = {
      kind,
      label,
      progress: signal(),
      signal: controller.signal,
      cancel() {
        controller.abort();
        end();
      },
    };
    this.running.value = [...this.running.value, task];
    if (kind === this.failed) this.problem.value = undefined;
    try {
      await work(task);
    } catch (error) {
      if (!task.signal.aborted) this.report(error, kind);
    }
    end();
  }

  has(...kinds: Task['kind'][]): boolean {
    return this.running.value.some(({ kind }) => kinds.includes(kind));
  }

  /** Those of these kinds, or all. */
  cancel(...kinds: Task['kind'][]): void {
    for (const task of this.running.value)
      if (kinds.length === 0 || kinds.includes(task.kind)) task.cancel();
  }

  report(error: unknown, kind?: Task['kind']): void {
    this.failed = kind;
    this.problem.value = error instanceof Error ? error.message : String(error);
  }
}
