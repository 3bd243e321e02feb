import type { Backend, BoundCalls, Call, Region } from './backend.js';

/** As wide as WebGPU's alignment of bindings. */
const GUARD_BYTES = 256;
/** Four of these are a NaN as a float and -1 as an integer. */
const POISON = 0xff;

/**
 * Poisons new memory and puts guard words on both sides of it, so that a kernel which skips an
 * output leaves NaN and one which writes out of bounds fails the next read.
 */
export class GuardedBackend implements Backend {
  private readonly padded = new Map<Region, Region>();
  private readonly freed: Region[] = [];

  constructor(private readonly inner: Backend) {}

  get heapBytes(): ArrayBuffer | undefined {
    return this.inner.heapBytes;
  }

  get maxRegionBytes(): number {
    return this.inner.maxRegionBytes - 2 * GUARD_BYTES;
  }

  available(bytes: number): Promise<number> {
    return this.inner.available(bytes);
  }

  allocate(bytes: number, lasting?: boolean): Region {
    const whole = this.inner.allocate(bytes + 2 * GUARD_BYTES, lasting);
    this.inner.write(whole, new Uint8Array(bytes + 2 * GUARD_BYTES).fill(POISON));
    const region = { buffer: whole.buffer, offset: whole.offset + GUARD_BYTES, bytes };
    this.padded.set(region, whole);
    return region;
  }

  /** The memory stays until the next read has checked its guards. */
  free(region: Region): void {
    this.freed.push(region);
  }

  trim(): void {
    this.inner.trim?.();
  }

  write(region: Region, data: Uint8Array): void {
    this.inner.write(region, data);
  }

  async read(regions: readonly Region[]): Promise<ArrayBuffer[]> {
    const guards = [...this.padded.keys()].flatMap(({ buffer, offset, bytes }) => [
      { buffer, offset: offset - GUARD_BYTES, bytes: GUARD_BYTES },
      { buffer, offset: offset + bytes, bytes: GUARD_BYTES },
    ]);
    const reading = this.inner.read([...regions, ...guards]);
    for (const region of this.freed.splice(0)) {
      this.inner.free(this.padded.get(region) as Region);
      this.padded.delete(region);
    }
    const contents = await reading;
    for (const guard of contents.splice(regions.length)) {
      if (new Uint8Array(guard).some((byte) => byte !== POISON)) {
        throw new Error('A kernel wrote outside its output: check its bounds.');
      }
    }
    return contents;
  }

  run(call: Call): void {
    expectArguments(call);
    this.inner.run(call);
  }

  time(call: Call): Promise<number> | undefined {
    return this.inner.time?.(call);
  }

  bind(calls: readonly Call[]): BoundCalls {
    return this.inner.bind(calls);
  }

  dispose(): void {
    this.inner.dispose();
  }
}

/** The types say the same, but a kernel's trial runs without them, and a missing number would pass as NaN. */
function expectArguments({ program, regions, numbers }: Call): void {
  const names =
    'parameters' in program
      ? program.parameters
      : [...program.bindings, ...program.uniforms]
          .map(({ name }) => name)
          .concat(program.constants);
  const missing = names.find((name) => (regions[name] ?? numbers[name]) === undefined);
  if (missing)
    throw new Error(`${program.name} takes "${missing}", and was given no argument of that name.`);
}
