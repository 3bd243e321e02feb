import type { Backend, Call } from './backends/backend.js';

/** All the calls of one kernel. On WebGPU its name ends in the constants that it was compiled with. */
export interface KernelTime {
  kernel: string;
  calls: number;
  ms: number;
}

/** Runs calls one at a time, and adds up their times by kernel. */
export class Profiler {
  private readonly timings: { kernel: string; ms: number | Promise<number> }[] = [];

  constructor(private readonly backend: Backend) {}

  run(call: Call): void {
    this.timings.push({ kernel: labelOf(call), ms: this.backend.time?.(call) ?? this.clock(call) });
  }

  /** The slowest first. The calls must have been submitted, as a read does. */
  async totals(): Promise<KernelTime[]> {
    const totals = new Map<string, KernelTime>();
    for (const { kernel, ms } of this.timings) {
      const total = totals.get(kernel) ?? { kernel, calls: 0, ms: 0 };
      total.calls++;
      total.ms += await ms;
      totals.set(kernel, total);
    }
    return [...totals.values()].sort((a, b) => b.ms - a.ms);
  }

  private clock(call: Call): number {
    const start = performance.now();
    this.backend.run(call);
    return performance.now() - start;
  }
}

function labelOf({ program, numbers }: Call): string {
  const constants = 'constants' in program ? program.constants : [];
  return [program.name, ...constants.map((name) => `${name}=${numbers[name]}`)].join(' ');
}
