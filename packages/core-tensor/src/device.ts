import type { Backend, Region, Routine, Shader } from './backends/backend.js';
import { FAULT_MESSAGES } from './faults.js';
import { willOverwrite } from './operation.js';
import { fill } from './ops/fill/fill.js';
import { Profiler, type KernelTime } from './profile.js';
import { Recorder } from './recorder.js';
import { Recording } from './recording.js';
import { detachedScope } from './scope.js';
import { formatShape, sizeOf, type Shape } from './shape.js';
import { noGradient } from './tape.js';
import { Storage, Tensor, type DType, type TensorData } from './tensor.js';

export interface DeviceInfo {
  readonly kind: 'webgpu' | 'wasm';
  /** The adapter, or "WebAssembly SIMD". */
  readonly name: string;
  /** Whether this is WebGPU emulated on the CPU, which is slower than `wasm`. */
  readonly software: boolean;
  /** On `wasm`, the threads that run kernels, the calling one included. */
  readonly threads?: number;
  /** Why this device was chosen, as a sentence. */
  readonly reason: string;
  /** How to get a faster device, when there may be one. */
  readonly advice?: string;
}

export interface Counters {
  /** The bytes of all tensors that are not yet freed. */
  liveBytes: number;
  /** The most that `liveBytes` has been. Set it to `liveBytes` to measure afresh. */
  peakBytes: number;
  dispatches: number;
  readbacks: number;
}

export interface Limits {
  /** The bytes of one binding, within which a `PackedMatrix` keeps each of its parts. */
  readonly tensorBytes: number;
  /** The bytes that `expectRoom` lets all tensors take together. */
  readonly memoryBytes: number;
}

/** What a kernel's variant is chosen by. */
export interface Traits {
  /** Threads are a CPU's vector lanes, so barriers are dear and there are few to keep busy. */
  readonly software: boolean;
  /** The fewest lanes of a subgroup. If it is not 0, shaders take their `#if subgroups` branches. */
  readonly subgroupSize: number;
  /** The storage buffers that a shader may bind: at least 8 on WebGPU, and 0 on WASM. */
  readonly bindings: number;
}

/** Kernels index with signed 32-bit integers, and WASM addresses with unsigned ones. */
const MAX_ELEMENTS = 2 ** 30 - 1;

const BINDING_ALIGNMENT = 256;

const ARRAY_TYPES = { float32: Float32Array, int32: Int32Array };

function toBytes(values: ArrayLike<number>, dtype: DType): Uint8Array {
  const Type = ARRAY_TYPES[dtype];
  const data = values instanceof Type ? values : new Type(values);
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

/** Where tensors live and kernels run. Get one from `createDevice`. */
export class Device {
  readonly counters: Counters = { liveBytes: 0, peakBytes: 0, dispatches: 0, readbacks: 0 };
  readonly limits: Limits;
  /** @internal The word in which kernels report bad values; see `faults.ts`. */
  readonly fault: Tensor;
  /** @internal Set while `profile` runs. */
  profiler: Profiler | undefined;
  private readonly tables = new Map<string, Tensor>();
  private recorder: Recorder | undefined;
  private disposed = false;

  /** @internal */
  constructor(
    private readonly backend: Backend,
    readonly info: DeviceInfo,
    readonly traits: Traits,
    { tensorBytes = Infinity, memoryBytes = Infinity }: Partial<Limits> = {},
  ) {
    this.limits = {
      tensorBytes: Math.min(tensorBytes, backend.maxRegionBytes, 4 * MAX_ELEMENTS),
      memoryBytes,
    };
    this.fault = this.table('fault', () => new Int32Array(1));
  }

  get kind(): DeviceInfo['kind'] {
    return this.info.kind;
  }

  /** On WebGPU, the device underneath, which a renderer may share. */
  get gpu(): GPUDevice | undefined {
    return this.backend.device;
  }

  /** Copies values to the device: as int32 from an `Int32Array`, and otherwise as float32. */
  tensor(
    values: ArrayLike<number>,
    shape: Shape = [values.length],
    dtype: DType = values instanceof Int32Array ? 'int32' : 'float32',
  ): Tensor {
    if (sizeOf(shape) !== values.length) {
      throw new Error(
        `tensor: shape ${formatShape(shape)} holds ${sizeOf(shape)} values, but got ${values.length}.`,
      );
    }
    const tensor = this.allocate(shape, dtype, 'values');
    this.backend.write(tensor.storage.region, toBytes(values, dtype));
    return tensor;
  }

  /** An int32 tensor: indices, tokens or positions. */
  ints(values: ArrayLike<number>, shape?: Shape): Tensor {
    return this.tensor(values, shape, 'int32');
  }

  /** The int32 values `start`, `start + 1`, ... */
  arange(length: number, start = 0): Tensor {
    return this.ints(Int32Array.from({ length }, (_, i) => start + i));
  }

  zeros(shape: Shape, dtype: DType = 'float32'): Tensor {
    return this.full(shape, 0, dtype);
  }

  full(shape: Shape, value: number, dtype: DType = 'float32'): Tensor {
    return fill(this.empty(shape, dtype), value);
  }

  /** A tensor whose values are whatever its memory last held. Inside `record`, that is so at each replay. */
  empty(shape: Shape, dtype: DType = 'float32'): Tensor {
    return this.allocate(shape, dtype, 'results');
  }

  /** @internal A tensor for weights or a cache, whose size no pool rounds up. */
  lasting(shape: Shape, dtype: DType): Tensor {
    return this.allocate(shape, dtype, 'lasting');
  }

  /** @internal Float32 tensors that are the rows of one, which a shader writes through one binding. */
  emptyTogether(count: number, shape: Shape): { whole: Tensor; pieces: Tensor[] } {
    const bytes = 4 * sizeOf(shape);
    const stride = Math.ceil(bytes / BINDING_ALIGNMENT) * BINDING_ALIGNMENT;
    const whole = this.empty([count, stride / 4]);
    const { storage } = whole;
    const pieces = Array.from({ length: count }, (_, piece) => {
      const region = { ...storage.region, offset: storage.region.offset + piece * stride, bytes };
      return new Tensor(this, shape, 'float32', storage.share(region));
    });
    return { whole, pieces };
  }

  /** @internal How many of `bytes` more the back end could give now. */
  available(bytes: number): Promise<number> {
    this.expectRunning('expectRoom');
    return this.backend.available(bytes);
  }

  /** Only kernels' `results` are written again at each replay, so only they may share a recording's memory. */
  private allocate(shape: Shape, dtype: DType, use: 'results' | 'values' | 'lasting'): Tensor {
    this.expectAlive();
    if (!shape.every((length) => Number.isInteger(length) && length >= 0)) {
      throw new Error(`The shape ${formatShape(shape)} must hold integers of at least 0.`);
    }
    if (sizeOf(shape) > MAX_ELEMENTS) {
      throw new Error(
        `The shape ${formatShape(shape)} is over the limit of 4 GiB for a tensor; work in smaller pieces.`,
      );
    }
    const bytes = 4 * sizeOf(shape);
    const storage =
      use === 'results' && this.recorder
        ? this.recorder.lend(bytes, () => this.newStorage(bytes, false))
        : this.newStorage(bytes, use === 'lasting');
    return new Tensor(this, [...shape], dtype, storage);
  }

  private newStorage(bytes: number, lasting: boolean): Storage {
    const { counters } = this;
    const region = this.backend.allocate(bytes, lasting);
    counters.liveBytes += region.bytes;
    counters.peakBytes = Math.max(counters.peakBytes, counters.liveBytes);
    return new Storage(region, () => {
      counters.liveBytes -= region.bytes;
      this.backend.free(region);
    });
  }

  /** The values of several tensors as they are at this call, in one readback. */
  async read(tensors: readonly Tensor[]): Promise<TensorData[]> {
    this.expectRunning('read');
    const regions = [...tensors, this.fault].map((tensor) => this.storageOf(tensor, 'read').region);
    this.counters.readbacks++;
    const buffers = await this.backend.read(regions);
    const [code] = new Int32Array(buffers[tensors.length]);
    if (code !== 0) {
      if (!this.disposed) this.backend.write(this.fault.storage.region, new Uint8Array(4));
      throw new Error(FAULT_MESSAGES[code]);
    }
    return tensors.map(({ dtype }, i) => new ARRAY_TYPES[dtype](buffers[i]));
  }

  /**
   * Notes the kernel calls that `body` makes, without running them, for `replay()` to run. Inputs
   * and state must be tensors made beforehand and changed in place. The recording holds on to the
   * memory that it uses until it is disposed, and reuses that of tensors which are freed in `body`.
   */
  record<Result>(body: () => Result): Recording<Result> {
    this.expectRunning('record');
    const recorder = (this.recorder = new Recorder());
    try {
      const { result, dispose } = noGradient(() => detachedScope(body));
      return new Recording(this, result, recorder, this.backend.bind(recorder.calls), dispose);
    } catch (error) {
      recorder.release();
      throw error;
    } finally {
      this.recorder = undefined;
    }
  }

  /** The time of each kernel that runs, replays included, until `body` settles. The slowest first. */
  async profile(body: () => unknown): Promise<KernelTime[]> {
    this.expectRunning('profile');
    if (this.profiler) throw new Error('profile: another is running on this device; await it.');
    const profiler = (this.profiler = new Profiler(this.backend));
    try {
      await body();
    } finally {
      this.profiler = undefined;
    }
    await this.read([]);
    return profiler.totals();
  }

  /** Gives back the GPU memory that freed tensors left for reuse. Call it after work that will not recur. */
  trim(): void {
    this.expectRunning('trim');
    this.backend.trim?.();
  }

  /** Frees the device and all its tensors. */
  dispose(): void {
    if (!this.disposed) this.backend.dispose();
    this.disposed = true;
  }

  /** @internal */
  write(tensor: Tensor, values: ArrayLike<number>): void {
    this.expectRunning('write');
    if (values.length !== tensor.size) {
      throw new Error(`write: ${tensor} holds ${tensor.size} values, but got ${values.length}.`);
    }
    willOverwrite('write', tensor);
    this.backend.write(tensor.storage.region, toBytes(values, tensor.dtype));
  }

  /** @internal */
  view(tensor: Tensor): Float32Array {
    this.expectRunning('viewOf');
    const { heapBytes } = this.backend;
    if (!heapBytes) throw new Error(`viewOf: ${tensor} is on a GPU; read() it instead.`);
    return new Float32Array(heapBytes, this.storageOf(tensor, 'viewOf').region.offset, tensor.size);
  }

  /** @internal A small table that lives as long as the device, outside the counters. */
  table(key: string, compute: () => Int32Array): Tensor {
    let table = this.tables.get(key);
    if (!table) {
      const values = compute();
      const region = this.backend.allocate(values.byteLength);
      this.backend.write(region, toBytes(values, 'int32'));
      table = new Tensor(this, [values.length], 'int32', new Storage(region, () => {})).keep();
      this.tables.set(key, table);
    }
    return table;
  }

  /** @internal */
  launch(program: Routine | Shader, args: object, workgroups: number): void {
    this.expectAlive();
    const { recorder } = this;
    const regions: Record<string, Region> = {};
    const numbers: Record<string, number> = {};
    for (const name in args) {
      const value: unknown = args[name as keyof object];
      if (!(value instanceof Tensor)) {
        numbers[name] = value as number;
        continue;
      }
      const storage = this.storageOf(value, program.name);
      regions[name] = storage.region;
      recorder?.pin(storage);
    }
    const call = { program, regions, numbers, workgroups };
    if (recorder) {
      recorder.calls.push(call);
    } else {
      (this.profiler ?? this.backend).run(call);
      this.counters.dispatches++;
    }
  }

  /** @internal */
  expectRunning(action: string): void {
    this.expectAlive();
    if (this.recorder)
      throw new Error(`${action}: this cannot be recorded; do it before or after record().`);
  }

  private expectAlive(): void {
    if (this.disposed)
      throw new Error('The device was disposed: create another with createDevice().');
  }

  private storageOf(tensor: Tensor, action: string): Storage {
    if (tensor.device === this) return tensor.storage;
    throw new Error(`${action}: ${tensor} is on another device; read() it and copy it over.`);
  }
}
