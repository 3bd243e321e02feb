import type { BoundCalls } from './backends/backend.js';
import type { Device } from './device.js';
import type { Recorder } from './recorder.js';

/** Kernel calls with fixed shapes and memory, from `device.record`. */
export class Recording<Result = void> {
  private disposed = false;

  /** @internal */
  constructor(
    private readonly device: Device,
    /** What the recorded function returned. Its tensors hold the values of the latest replay. */
    readonly result: Result,
    private readonly recorder: Recorder,
    private readonly bound: BoundCalls,
    private readonly disposeResult: () => void,
  ) {}

  /** The number of kernel calls in one replay. */
  get dispatches(): number {
    return this.recorder.calls.length;
  }

  replay(): Result {
    if (this.disposed) throw new Error('replay: the recording was disposed; record it again.');
    this.device.expectRunning('replay');
    const { profiler } = this.device;
    if (profiler) for (const call of this.recorder.calls) profiler.run(call);
    else this.bound.run();
    this.device.counters.dispatches += this.dispatches;
    return this.result;
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = true;
    this.bound.dispose();
    this.disposeResult();
    this.recorder.release();
  }
}
