import { WASM_BASE64 } from '../../generated/wasm.js';
import type { Backend, BoundCalls, Call, Region, Routine } from '../backend.js';
import { binaryFor } from './binary.js';
import { MAX_STEPS, type Posting } from './board.js';
import { Heap, MEMORY_BYTES, PAGE_BYTES } from './heap.js';
import { bindArguments, bySteps, importsOf, type Export } from './instance.js';
import { Pool } from './pool.js';
import type { ThreadSource } from './threads.js';

/** Memory begins with a page for guests' static data, one for ours, and each thread's scratch. */
const STATIC_BYTES = 2 * PAGE_BYTES;
const SCRATCH_BYTES = 32 * PAGE_BYTES;
const scratchOf = (thread: number): number => STATIC_BYTES + thread * SCRATCH_BYTES;

/** The multiply-adds that repay a second thread: some 3 µs, where passing half to its core costs 1. */
const SHARED_WORK = 48_000;
/** Those of each share among more threads, which must queue to claim them. */
const LEAST_WORK = 45_000;
/** Those of the smallest share, if there are more shares than threads. Claiming each costs 0.5 µs. */
const FINEST_WORK = 1_000_000;

interface Module {
  exports: WebAssembly.Exports;
  /** Where workers find its binary. */
  binary: Region;
  /** A guest's static data. */
  data?: Uint8Array;
}

export interface WasmOptions {
  source?: ThreadSource;
  threads?: number;
  /** For testing: a parallel routine is called in two parts however small it is, the later one first. */
  alwaysSplit?: boolean;
}

/** The workers of a device that is dropped without `dispose()` would hold its memory for ever. */
const abandoned = /* @__PURE__ */ new FinalizationRegistry<Pool>((pool) => pool.close());

function createMemory(threads: number): WebAssembly.Memory {
  const sharing = threads > 1 && { shared: true, maximum: MEMORY_BYTES / PAGE_BYTES };
  return new WebAssembly.Memory({ initial: scratchOf(threads) / PAGE_BYTES, ...sharing });
}

/** Nothing, where a page's policy or the machine's limits allow no workers or no shared memory. */
async function startThreads(source: ThreadSource, threads: number) {
  try {
    const memory = createMemory(threads);
    const scratches = Array.from({ length: threads - 1 }, (_, i) => scratchOf(i + 1));
    return { memory, pool: await Pool.start(source, memory, scratches) };
  } catch {
    return undefined;
  }
}

/** Runs each call at once. The calling thread does the work, and shares what is large with a pool. */
export class WasmBackend implements Backend {
  readonly maxRegionBytes = MEMORY_BYTES;
  readonly threads: number;
  private readonly heap: Heap;
  /** Ours and other packages', by their base64. */
  private readonly modules = new Map<string, Module>();
  private jobs = 0;

  static async create(options: WasmOptions): Promise<WasmBackend> {
    const { source, threads = source?.usual ?? 1, alwaysSplit = false } = options;
    const started = source && threads > 1 ? await startThreads(source, threads) : undefined;
    const memory = started?.memory ?? createMemory(1);
    const backend = new WasmBackend(memory, started?.pool, alwaysSplit);
    const bytes = binaryFor(WASM_BASE64, Boolean(started));
    const { instance } = await WebAssembly.instantiate(bytes, importsOf(memory, scratchOf(0)));
    backend.add(WASM_BASE64, bytes, instance.exports);
    return backend;
  }

  private constructor(
    private readonly memory: WebAssembly.Memory,
    private readonly pool: Pool | undefined,
    private readonly alwaysSplit: boolean,
  ) {
    this.threads = pool?.threads ?? 1;
    this.heap = new Heap(memory, scratchOf(this.threads));
    if (pool) abandoned.register(this, pool);
  }

  get heapBytes(): ArrayBuffer {
    return this.memory.buffer;
  }

  allocate(bytes: number): Region {
    return { offset: this.heap.allocate(bytes), bytes };
  }

  async available(bytes: number): Promise<number> {
    return Math.min(bytes, this.heap.freeBytes);
  }

  free({ offset, bytes }: Region): void {
    this.heap.free(offset, bytes);
  }

  write({ offset }: Region, data: Uint8Array): void {
    new Uint8Array(this.memory.buffer, offset, data.length).set(data);
  }

  async read(regions: readonly Region[]): Promise<ArrayBuffer[]> {
    return regions.map((region) => this.copyOf(region).buffer);
  }

  run(call: Call<Routine>): void {
    this.prepare(call)();
  }

  bind(calls: readonly Call<Routine>[]): BoundCalls {
    const steps = calls.map((call) => this.prepare(call));
    return {
      run() {
        for (let i = 0; i < steps.length; i++) steps[i]();
      },
      dispose() {},
    };
  }

  /** The memory goes with the last reference to it. */
  dispose(): void {
    this.pool?.close();
  }

  /** A slice of a view is ordinary memory, where one of the buffer would be shared. */
  private copyOf({ offset, bytes }: Region): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.memory.buffer, offset, bytes).slice();
  }

  private prepare({ program, regions, numbers }: Call<Routine>): () => void {
    const { binary = WASM_BASE64 } = program;
    const module = this.modules.get(binary) ?? this.addGuest(binary);
    // `| 0` keeps an address above 2 GiB a small integer; the kernel reads it as unsigned.
    const args = program.parameters.map((key) => numbers[key] ?? regions[key].offset | 0);
    const call = this.plan(program, module, args, numbers);
    const { data } = module;
    if (!data) return call;
    // All guests keep their static data in the first page, so each call begins by putting its own there.
    return () => {
      this.write({ offset: 0, bytes: data.length }, data);
      call();
    };
  }

  private plan(
    { name, parallel }: Routine,
    { exports, binary }: Module,
    args: number[],
    numbers: Call['numbers'],
  ): () => void {
    const routine = exports[name] as Export;
    if (!parallel) return bindArguments(routine, args);
    const { items, step: unit = 1, work } = parallel(numbers as never);
    if (this.alwaysSplit && items > unit) {
      return () => {
        routine(...args, unit, items);
        routine(...args, 0, unit);
      };
    }
    const { pool } = this;
    const alone = bindArguments(routine, [...args, 0, items]);
    if (!pool || items <= unit || work < SHARED_WORK) return alone;

    const step = unit * Math.ceil(items / unit / MAX_STEPS);
    const steps = Math.ceil(items / step);
    const shares = Math.max(2, Math.min(this.threads, work / LEAST_WORK), work / FINEST_WORK);
    const least = Math.ceil(steps / Math.floor(shares));
    const index = Object.keys(exports).indexOf(name);
    const call: Posting = [binary.offset, binary.bytes, index, items, step, ...args];
    const job = { id: this.jobs++, steps, least, call, brief: work < FINEST_WORK };
    const run = bySteps(bindArguments(routine, args), items, step);
    return () => {
      if (pool.isResting) alone();
      else if (!pool.share(job, run))
        throw new WebAssembly.RuntimeError(`The routine ${name} trapped: check its bounds.`);
    };
  }

  private add(base64: string, bytes: Uint8Array, exports: WebAssembly.Exports): Module {
    const binary = this.allocate(bytes.length);
    this.write(binary, bytes);
    const module = { exports, binary };
    this.modules.set(base64, module);
    return module;
  }

  private addGuest(base64: string): Module {
    const bytes = binaryFor(base64, this.threads > 1);
    if (!WebAssembly.validate(bytes))
      throw new Error(
        'A routine was compiled for another version of @dyad/core-tensor: run `dyad-kernel <folder> --compile-only` again.',
      );
    const imports = importsOf(this.memory, scratchOf(0));
    const { exports } = new WebAssembly.Instance(new WebAssembly.Module(bytes), imports);
    const guest = this.add(base64, bytes, exports);
    guest.data = this.copyOf({ offset: 0, bytes: (exports.heapBase as WebAssembly.Global).value });
    return guest;
  }
}
