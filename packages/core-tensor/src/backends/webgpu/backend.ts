import type { Backend, BoundCalls, Call, Region, Shader } from '../backend.js';
import { Failures } from './failures.js';
import { COPY_DST, COPY_SRC, MAP_READ, STORAGE, UNIFORM } from './flags.js';
import { encodeStep, Pipelines, SLOT_BYTES, writeParams, type Step } from './pipelines.js';
import { BufferPool } from './pool.js';
import { submitTimed } from './stopwatch.js';

/** Dispatches in one submission: enough to share its cost, and few enough to keep the GPU fed. */
const BATCH = 64;
/** Regions share a staging buffer up to this size. */
const STAGING_BYTES = 32 * 2 ** 20;
const TENSOR_USAGE = STORAGE | COPY_SRC | COPY_DST;
/** The buffers with which `available` tries the GPU's memory. */
const TRIAL_BYTES = 128 * 2 ** 20;

export type Wait = <Result>(work: Promise<Result>) => Promise<Result>;

const bufferOf = (region: Region): GPUBuffer => region.buffer as GPUBuffer;

function groupForStaging(regions: readonly Region[]): { regions: Region[]; bytes: number }[] {
  const groups: { regions: Region[]; bytes: number }[] = [];
  for (const region of regions) {
    const last = groups.at(-1);
    if (last && last.bytes + region.bytes <= STAGING_BYTES) {
      last.regions.push(region);
      last.bytes += region.bytes;
    } else {
      groups.push({ regions: [region], bytes: region.bytes });
    }
  }
  return groups;
}

/** Gathers calls into shared compute passes, and waits for the GPU only to read. */
export class WebGpuBackend implements Backend {
  readonly maxRegionBytes: number;
  private readonly failures: Failures;
  private readonly pipelines: Pipelines;
  private readonly tensors: BufferPool;
  private readonly staging: BufferPool;
  /** The buffers that bypass the pool. */
  private readonly lasting = new WeakSet<GPUBuffer>();
  /** The calls not yet submitted, the buffers that they use, and a slot of `Params` for each. */
  private readonly pending: Step[] = [];
  private readonly pendingBuffers = new Set<GPUBuffer>();
  /** Who waits for the time of a pending call, by its slot. */
  private readonly timers = new Map<number, (ms: number) => void>();
  private readonly slots = new DataView(new ArrayBuffer(BATCH * SLOT_BYTES));
  private readonly params: GPUBuffer;

  constructor(
    readonly device: GPUDevice,
    /** Dawn lives as long as this object does, so it must outlast the device. */
    readonly gpu: GPU,
    private readonly wait: Wait = (work) => work,
  ) {
    this.failures = new Failures(device);
    this.pipelines = new Pipelines(device);
    this.maxRegionBytes = Math.min(
      device.limits.maxStorageBufferBindingSize,
      device.limits.maxBufferSize,
    );
    this.tensors = new BufferPool(device, TENSOR_USAGE, this.maxRegionBytes, () => this.flush());
    this.staging = new BufferPool(device, MAP_READ | COPY_DST, this.maxRegionBytes, () => {});
    this.params = device.createBuffer({ size: BATCH * SLOT_BYTES, usage: UNIFORM | COPY_DST });
  }

  allocate(bytes: number, lasting = false): Region {
    if (bytes > this.maxRegionBytes) {
      throw new Error(
        `A tensor of ${bytes} bytes is over this GPU's limit of ${this.maxRegionBytes} (maxStorageBufferBindingSize): use a smaller batch, or the wasm device.`,
      );
    }
    if (!lasting) return { buffer: this.tensors.take(bytes), offset: 0, bytes };
    // A binding must hold at least one element, which may be a vector.
    const buffer = this.device.createBuffer({ size: Math.max(bytes, 16), usage: TENSOR_USAGE });
    this.lasting.add(buffer);
    return { buffer, offset: 0, bytes };
  }

  /** WebGPU does not tell how much memory there is, so this asks for it and gives it back. */
  async available(bytes: number): Promise<number> {
    const { device } = this;
    this.trim();
    await this.reclaim();
    const buffers: GPUBuffer[] = [];
    let granted = 0;
    while (granted < bytes) {
      const size = Math.min(TRIAL_BYTES, 4 * Math.ceil((bytes - granted) / 4));
      device.pushErrorScope('out-of-memory');
      buffers.push(device.createBuffer({ size, usage: TENSOR_USAGE }));
      if (await device.popErrorScope()) break;
      granted += size;
    }
    for (const buffer of buffers) buffer.destroy();
    await this.reclaim();
    return Math.min(granted, bytes);
  }

  free(region: Region): void {
    const buffer = bufferOf(region);
    if (!this.lasting.has(buffer)) return this.tensors.give(buffer);
    if (this.pendingBuffers.has(buffer)) this.flush();
    buffer.destroy();
  }

  trim(): void {
    this.tensors.trim();
  }

  write(region: Region, data: Uint8Array): void {
    // A queue write would land ahead of the pending calls.
    if (this.pendingBuffers.has(bufferOf(region))) this.flush();
    if (data.length === 0) return;
    this.device.queue.writeBuffer(bufferOf(region), region.offset, data as Uint8Array<ArrayBuffer>);
  }

  async read(regions: readonly Region[]): Promise<ArrayBuffer[]> {
    this.failures.throwIfAny();
    this.flush();
    const reads = groupForStaging(regions).map((group) =>
      this.readTogether(group.regions, group.bytes).catch((error: unknown) => ({ error })),
    );
    const [results] = await this.wait(Promise.all([Promise.all(reads), this.failures.collect()]));
    for (const result of results)
      if ('error' in result) this.failures.noteLoss(String(result.error));
    this.failures.throwIfAny();
    return (results as ArrayBuffer[][]).flat();
  }

  run(call: Call<Shader>): void {
    const slot = this.pending.length;
    writeParams(call, this.slots, slot);
    this.pending.push(this.pipelines.prepare(call, this.params, slot));
    for (const region of Object.values(call.regions)) this.pendingBuffers.add(bufferOf(region));
    if (this.pending.length === BATCH) this.flush();
  }

  time(call: Call<Shader>): Promise<number> {
    if (!this.device.features.has('timestamp-query'))
      throw new Error('profile: this adapter has no timestamp queries; profile on another device.');
    const ms = new Promise<number>((resolve) => this.timers.set(this.pending.length, resolve));
    this.run(call);
    return ms;
  }

  /** A command buffer can be submitted only once, so a replay encodes its steps again. */
  bind(calls: readonly Call<Shader>[]): BoundCalls {
    const slots = new DataView(new ArrayBuffer(Math.max(1, calls.length) * SLOT_BYTES));
    const params = this.device.createBuffer({ size: slots.byteLength, usage: UNIFORM | COPY_DST });
    const steps = calls.map((call, slot) => {
      writeParams(call, slots, slot);
      return this.pipelines.prepare(call, params, slot);
    });
    this.device.queue.writeBuffer(params, 0, slots.buffer);
    return {
      run: () => {
        this.flush();
        for (let i = 0; i < steps.length; i += BATCH) this.submit(steps.slice(i, i + BATCH));
      },
      dispose: () => params.destroy(),
    };
  }

  dispose(): void {
    this.failures.note(new Error('The device was disposed during a read: await the read first.'));
    this.device.destroy();
  }

  /** A destroyed buffer keeps its memory until work that was submitted after it has finished. */
  private async reclaim(): Promise<void> {
    const marker = this.allocate(4);
    await this.read([marker]).finally(() => this.free(marker));
  }

  private flush(): void {
    if (this.pending.length === 0) return;
    this.device.queue.writeBuffer(
      this.params,
      0,
      this.slots.buffer,
      0,
      this.pending.length * SLOT_BYTES,
    );
    const steps = this.pending.splice(0);
    this.pendingBuffers.clear();
    if (this.timers.size === 0) return this.submit(steps);
    const timers = [...this.timers];
    this.timers.clear();
    // The read that follows tells why a submission failed.
    void submitTimed(this.device, steps)
      .catch(() => steps.map(() => NaN))
      .then((times) => timers.forEach(([slot, resolve]) => resolve(times[slot])));
  }

  private submit(steps: readonly Step[]): void {
    const encoder = this.device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    for (const step of steps) encodeStep(pass, step);
    pass.end();
    this.device.queue.submit([encoder.finish()]);
  }

  private async readTogether(regions: readonly Region[], bytes: number): Promise<ArrayBuffer[]> {
    const staging = this.staging.take(bytes);
    const encoder = this.device.createCommandEncoder();
    let end = 0;
    const starts = regions.map((region) => {
      encoder.copyBufferToBuffer(bufferOf(region), region.offset, staging, end, region.bytes);
      return (end += region.bytes) - region.bytes;
    });
    this.device.queue.submit([encoder.finish()]);
    await staging.mapAsync(MAP_READ);
    const mapped = staging.getMappedRange();
    const contents = regions.map((region, i) => mapped.slice(starts[i], starts[i] + region.bytes));
    staging.unmap();
    this.staging.give(staging);
    return contents;
  }
}
