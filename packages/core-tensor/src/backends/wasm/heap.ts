/** All that 32-bit addresses reach. */
export const MEMORY_BYTES = 2 ** 32;
export const PAGE_BYTES = 65_536;
/** A cache line. */
const ALIGNMENT = 64;
/** Kernels read, and ignore, up to two vectors past the end of a tensor. */
const SLACK_BYTES = 32;
const MIN_GROWTH_PAGES = 64;

const aligned = (bytes: number): number => Math.ceil(Math.max(bytes, 1) / ALIGNMENT) * ALIGNMENT;

/** A first-fit allocator over WASM memory that merges neighbouring gaps. */
export class Heap {
  /** Sorted by address, and all below `top`. */
  private readonly gaps: { start: number; end: number }[] = [];
  private top: number;

  constructor(
    private readonly memory: WebAssembly.Memory,
    base: number,
  ) {
    this.top = aligned(base);
  }

  get freeBytes(): number {
    const above = MEMORY_BYTES - SLACK_BYTES - this.top;
    return this.gaps.reduce((total, { start, end }) => total + end - start, above);
  }

  allocate(bytes: number): number {
    const size = aligned(bytes);
    const index = this.gaps.findIndex(({ start, end }) => end - start >= size);
    if (index < 0) return this.extend(size);
    const gap = this.gaps[index];
    gap.start += size;
    if (gap.start === gap.end) this.gaps.splice(index, 1);
    return gap.start - size;
  }

  free(address: number, bytes: number): void {
    const { gaps } = this;
    let start = address;
    let end = address + aligned(bytes);
    let index = gaps.findLastIndex((gap) => gap.start < address) + 1;
    if (gaps[index]?.start === end) end = gaps.splice(index, 1)[0].end;
    if (gaps[index - 1]?.end === start) start = gaps.splice(--index, 1)[0].start;
    if (end === this.top) this.top = start;
    else gaps.splice(index, 0, { start, end });
  }

  private extend(size: number): number {
    const missing = this.top + size + SLACK_BYTES - this.memory.buffer.byteLength;
    try {
      if (missing > 0)
        this.memory.grow(Math.max(Math.ceil(missing / PAGE_BYTES), MIN_GROWTH_PAGES));
    } catch (cause) {
      throw new Error(
        `WASM memory (4 GiB at most) has no room for ${size} more bytes after ${this.top}: use a smaller batch, or wrap each step in scope().`,
        { cause },
      );
    }
    this.top += size;
    return this.top - size;
  }
}
