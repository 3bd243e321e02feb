import { WASM_BASE64 } from '../../generated/wasm.js';
import type { Backend, BoundCalls, Call, Region, Routine } from '../backend.js';
import { Heap, MEMORY_BYTES } from './heap.js';

type Export = (...args: number[]) => void;

const decode = (base64: string): Uint8Array<ArrayBuffer> =>
  Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

const heapBaseOf = (exports: WebAssembly.Exports): number =>
  (exports.heapBase as WebAssembly.Global).value as number;

/** Runs each call at once, on the calling thread. */
export class WasmBackend implements Backend {
  readonly maxRegionBytes = MEMORY_BYTES;
  private readonly memory: WebAssembly.Memory;
  private readonly heap: Heap;
  /** Other packages' modules, by their binary. */
  private readonly guests = new Map<string, { exports: WebAssembly.Exports; data: Uint8Array }>();

  static async create(): Promise<WasmBackend> {
    return new WasmBackend((await WebAssembly.instantiate(decode(WASM_BASE64))).instance.exports);
  }

  private constructor(private readonly exports: WebAssembly.Exports) {
    this.memory = exports.memory as WebAssembly.Memory;
    this.heap = new Heap(this.memory, heapBaseOf(exports));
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
    return regions.map(({ offset, bytes }) => this.memory.buffer.slice(offset, offset + bytes));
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

  /** The memory goes with the last reference to the instance. */
  dispose(): void {}

  private prepare({ program, regions, numbers }: Call<Routine>): () => void {
    const { name, binary } = program;
    const routine = binary ? this.guestRoutine(binary, name) : (this.exports[name] as Export);
    // `| 0` keeps an address above 2 GiB a small integer; the kernel reads it as unsigned.
    const args = program.parameters.map((key) => numbers[key] ?? regions[key].offset | 0);
    return routine.bind(undefined, ...args);
  }

  /**
   * A guest works on our memory. All guests keep their static data in the first page, which is
   * left to them, so each call begins by putting its own there.
   */
  private guestRoutine(binary: string, name: string): Export {
    const { memory } = this;
    let guest = this.guests.get(binary);
    if (!guest) {
      const module = new WebAssembly.Module(decode(binary));
      const { exports } = new WebAssembly.Instance(module, { env: { memory } });
      guest = { exports, data: new Uint8Array(memory.buffer.slice(0, heapBaseOf(exports))) };
      this.guests.set(binary, guest);
    }
    const { exports, data } = guest;
    return (...args) => {
      this.write({ offset: 0, bytes: data.length }, data);
      (exports[name] as Export)(...args);
    };
  }
}
