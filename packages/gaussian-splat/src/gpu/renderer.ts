import { COPY_DST, isSoftware, MAP_READ } from '@dyad/core-tensor/kernels';
import { checkCamera, type Camera } from '../camera.js';
import { filteringOf, lensOf, placementOf } from '../placement.js';
import { CHANNELS, toPicture, type Filtering, type Instance, type Picture } from '../scene.js';
import type { Splats } from '../splats.js';
import { GpuCloud } from './cloud.js';
import { bindingLimit, FrameQueue } from './frame-queue.js';
import { PACKED_PIXEL, Presenter, type Targets } from './presenter.js';
import type { Stage } from './queue.js';
import { composite, listTiles, Skinning, usualCapacity, type Page } from './stages.js';

export type GpuScene = readonly Instance<GpuCloud>[];

export interface RendererOptions {
  /** For testing and timing kernels: the variants for this kind of adapter, whichever kind it is. */
  tuning?: 'hardware' | 'software';
}

export interface FrameReport {
  /** How many pairs of a splat and a tile the frame had. */
  pairs: number;
  /** They did not all fit, so the frame was right but slow. The lists have grown since. */
  overflowed: boolean;
}

interface Frame {
  pixels: GPUBuffer;
  listed: GPUBuffer;
  capacity: number;
}

const STAGES: Stage[] = ['project', 'depth sort', 'tile lists', 'tile sort', 'composite'];
const COUNTING = STAGES.slice(0, 3);
const ERROR_FILTERS: GPUErrorFilter[] = ['validation', 'out-of-memory', 'internal'];
/** The lists grow before they are full, so that a camera that moves smoothly never overflows them. */
const NEARLY_FULL = 0.8;
const HEADROOM = 1.6;

/** Draws splats with the host's `GPUDevice`, which it never destroys. */
export class SplatRenderer {
  private readonly queue: FrameQueue;
  private readonly presenter: Presenter;
  private readonly clouds = new Set<GpuCloud>();
  /** Buffers on their way back from the GPU. */
  private readonly readbacks = new Set<GPUBuffer>();
  private capacity = 0;
  private isDisposed = false;

  constructor(
    readonly device: GPUDevice,
    { tuning }: RendererOptions = {},
  ) {
    const software = tuning ? tuning === 'software' : isSoftware(device.adapterInfo);
    this.queue = new FrameQueue(device, software);
    this.presenter = new Presenter(device, this.queue);
  }

  /** Copies splats to the GPU, where they stay until they or the renderer are disposed. */
  upload(splats: Splats): GpuCloud {
    this.expectAlive();
    const cloud: GpuCloud = new GpuCloud(this.device, splats, () => this.clouds.delete(cloud));
    this.clouds.add(cloud);
    return cloud;
  }

  /**
   * Submits a frame before it returns. The promise need not be awaited before the next frame; it
   * rejects if the GPU refused the work or was lost, or if the renderer is disposed first.
   */
  async draw(scene: GpuScene, camera: Camera, options: Targets & Filtering): Promise<FrameReport> {
    const { target, depth } = options;
    const texture = 'getCurrentTexture' in target ? target.getCurrentTexture() : target;
    for (const { width, height } of depth ? [texture, depth] : [texture]) {
      if (width === camera.width && height === camera.height) continue;
      throw new RangeError(
        `The target is ${width} by ${height} and the camera ${camera.width} by ${camera.height}; make them alike.`,
      );
    }
    const { report } = await this.submit(scene, camera, options, (encoder, pixels) =>
      this.presenter.encode(encoder, pixels, texture, options),
    );
    return report;
  }

  /**
   * Counts what a view needs, and makes room for it. Await it before a first frame, or a cut to a much
   * closer view: a large scene that overflows the lists can take seconds, which a driver may not allow.
   */
  async prepare(scene: GpuScene, camera: Camera, filtering: Filtering = {}): Promise<void> {
    await this.submit(scene, camera, filtering, () => {}, COUNTING);
  }

  /** A frame as numbers, in full precision. */
  async read(scene: GpuScene, camera: Camera, filtering: Filtering = {}): Promise<Picture> {
    await this.prepare(scene, camera, filtering);
    return toPicture((await this.submit(scene, camera, filtering)).sums, camera);
  }

  /** Milliseconds for each stage of a frame, submitted one at a time. Draw nothing else meanwhile. */
  async profile(
    scene: GpuScene,
    camera: Camera,
    filtering: Filtering = {},
  ): Promise<Record<Stage, number>> {
    await this.prepare(scene, camera, filtering);
    // Once beforehand, to compile the shaders.
    await this.submit(scene, camera, filtering, () => {});
    this.record(scene, camera, filtering, true);
    const times: [Stage, number][] = [];
    for (const stage of STAGES) {
      await this.device.queue.onSubmittedWorkDone();
      const start = performance.now();
      const encoder = this.device.createCommandEncoder();
      this.queue.encode(encoder, [stage]);
      this.device.queue.submit([encoder.finish()]);
      await this.device.queue.onSubmittedWorkDone();
      times.push([stage, performance.now() - start]);
    }
    return Object.fromEntries(times) as Record<Stage, number>;
  }

  /** Frees every buffer, the clouds' too. */
  dispose(): void {
    this.isDisposed = true;
    for (const cloud of this.clouds) cloud.dispose();
    for (const buffer of this.readbacks) buffer.destroy();
    this.readbacks.clear();
    this.queue.dispose();
  }

  private record(scene: GpuScene, camera: Camera, filtering: Filtering, isPacked: boolean): Frame {
    const { queue, device } = this;
    checkCamera(camera);
    const pages = scene.flatMap((instance, index) => {
      const { cloud } = instance;
      if (cloud.device !== device)
        throw new Error('A cloud is on another device; upload() the splats to this renderer.');
      const { matrices, isSkinned, morphWeights } = placementOf(instance, cloud.rig, camera);
      const pose = queue.upload(`pose ${index}`, Float32Array.from([...matrices, ...morphWeights]));
      const lens = lensOf(camera, filteringOf(cloud, filtering));
      return cloud.storedPages().map((page): Page => ({
        ...lens,
        ...page,
        offsets: page.offsets ?? pose,
        stride: cloud.stride,
        DEGREE: cloud.degree,
        SKINNING: isSkinned ? Skinning.joints : Skinning.rigid,
        pose,
        weightsAt: matrices.length,
        morphCount: morphWeights.length,
      }));
    });
    const count = scene.reduce((sum, { cloud }) => sum + cloud.count, 0);
    const capacity = Math.min(
      Math.max(this.capacity, usualCapacity(count, camera)),
      Math.floor(bindingLimit(device) / 4),
    );
    const pixels = queue.scratch(
      'pixels',
      camera.width * camera.height * (isPacked ? PACKED_PIXEL : CHANNELS),
    );
    const lists = listTiles(queue, pages, camera, capacity);
    composite(queue, lists, pixels, isPacked);
    return { pixels, listed: lists.listed as GPUBuffer, capacity };
  }

  /** Without `present`, the pixels come back too. */
  private async submit(
    scene: GpuScene,
    camera: Camera,
    filtering: Filtering,
    present?: (encoder: GPUCommandEncoder, pixels: GPUBuffer) => void,
    stages = STAGES,
  ): Promise<{ report: FrameReport; sums: Float32Array }> {
    this.expectAlive();
    let capacity = 0;
    const [counts, sums = new ArrayBuffer(0)] = await this.checked(() => {
      const frame = this.record(scene, camera, filtering, !!present);
      capacity = frame.capacity;
      const encoder = this.device.createCommandEncoder();
      this.queue.encode(encoder, stages);
      present?.(encoder, frame.pixels);
      const copies = [this.copyOut(encoder, frame.listed, 3)];
      if (!present)
        copies.push(this.copyOut(encoder, frame.pixels, camera.width * camera.height * CHANNELS));
      this.device.queue.submit([encoder.finish()]);
      return Promise.all(copies.map((copy) => this.collect(copy)));
    });
    const [, , pairs] = new Uint32Array(counts);
    if (pairs > NEARLY_FULL * capacity)
      this.capacity = Math.max(this.capacity, Math.ceil(HEADROOM * pairs));
    return { report: { pairs, overflowed: pairs > capacity }, sums: new Float32Array(sums) };
  }

  /** WebGPU drops invalid work in silence. The scopes close before the host's code runs again. */
  private async checked<Result>(work: () => Promise<Result>): Promise<Result> {
    for (const filter of ERROR_FILTERS) this.device.pushErrorScope(filter);
    const result = (async () => work())();
    const errors = Promise.all(
      ERROR_FILTERS.map(() => this.device.popErrorScope().catch(() => null)),
    );
    await Promise.allSettled([result]);
    const cause = (await errors).find((error) => error);
    if (cause)
      throw new Error(`The GPU refused a frame (${cause.message.split('\n')[0]}).`, { cause });
    return result;
  }

  private copyOut(encoder: GPUCommandEncoder, source: GPUBuffer, words: number): GPUBuffer {
    const copy = this.device.createBuffer({ size: 4 * words, usage: MAP_READ | COPY_DST });
    encoder.copyBufferToBuffer(source, 0, copy, 0, copy.size);
    this.readbacks.add(copy);
    return copy;
  }

  private async collect(copy: GPUBuffer): Promise<ArrayBuffer> {
    try {
      await copy.mapAsync(MAP_READ);
      return copy.getMappedRange().slice(0);
    } catch (cause) {
      this.expectAlive();
      throw new Error(
        'The GPU was lost; make a renderer on a new device, and upload the splats again.',
        { cause },
      );
    } finally {
      if (this.readbacks.delete(copy)) copy.destroy();
    }
  }

  private expectAlive(): void {
    if (this.isDisposed) throw new Error('The renderer was disposed; make another.');
  }
}
