/** Idle buffers may always take this much before they are given back. */
const MIN_IDLE_BYTES = 64 * 2 ** 20;

/** Rounds up by at most a quarter, so that tensors of similar sizes share buffers. */
function sizeClass(bytes: number): number {
  const step = Math.max(256, 2 ** (Math.floor(Math.log2(bytes)) - 2));
  return Math.max(1, Math.ceil(bytes / step)) * step;
}

/** Reuses buffers of one usage. Idle ones never much outgrow the most that were in use at once. */
export class BufferPool {
  private readonly idle = new Map<number, GPUBuffer[]>();
  private idleBytes = 0;
  private usedBytes = 0;
  private idleLimit = MIN_IDLE_BYTES;

  constructor(
    private readonly device: GPUDevice,
    private readonly usage: GPUBufferUsageFlags,
    private readonly maxBytes: number,
    /** Submits the work that may still name an idle buffer. */
    private readonly beforeDestroying: () => void,
  ) {}

  take(bytes: number): GPUBuffer {
    const size = Math.min(sizeClass(bytes), this.maxBytes);
    this.usedBytes += size;
    this.idleLimit = Math.max(this.idleLimit, this.usedBytes);
    const buffer = this.idle.get(size)?.pop();
    if (buffer) {
      this.idleBytes -= size;
      return buffer;
    }
    if (this.idleBytes > this.idleLimit) this.trim();
    return this.device.createBuffer({ size, usage: this.usage });
  }

  give(buffer: GPUBuffer): void {
    const { size } = buffer;
    this.usedBytes -= size;
    this.idleBytes += size;
    const peers = this.idle.get(size) ?? [];
    peers.push(buffer);
    this.idle.set(size, peers);
  }

  /** Destroys the idle buffers. */
  trim(): void {
    this.beforeDestroying();
    for (const buffer of [...this.idle.values()].flat()) buffer.destroy();
    this.idle.clear();
    this.idleBytes = 0;
  }
}
