import type { Call } from './backends/backend.js';
import type { Storage } from './tensor.js';

/** What `device.record` gathers: the calls, and the memory that a replay needs. */
export class Recorder {
  readonly calls: Call[] = [];
  private readonly pinned = new Set<Storage>();
  /** Memory whose tensor was freed, by its bytes. A replay keeps the calls' order, so later ones may reuse it. */
  private readonly spare = new Map<number, Storage[]>();

  /** Memory for a tensor that only the recorded calls fill. */
  lend(bytes: number, allocate: () => Storage): Storage {
    const spare = this.spare.get(bytes) ?? [];
    this.spare.set(bytes, spare);
    const owner = spare.pop() ?? allocate();
    this.pin(owner);
    return owner.share(owner.region, () => spare.push(owner));
  }

  /** Holds the memory and not the loan of it, which must be free to end. */
  pin(storage: Storage): void {
    const { owner } = storage;
    if (this.pinned.has(owner)) return;
    this.pinned.add(owner);
    owner.retain();
  }

  release(): void {
    for (const storage of this.pinned) storage.release();
  }
}
