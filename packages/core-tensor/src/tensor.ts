import type { Region } from './backends/backend.js';
import type { Device } from './device.js';
import { disown, own } from './scope.js';
import { formatShape, sizeOf, type Shape } from './shape.js';

export type DType = 'float32' | 'int32';
export type TensorData = Float32Array | Int32Array;

/** Memory that tensors and recordings share. The last to let go of it frees it. */
export class Storage {
  /** Counts writes in place, so that a gradient is never taken from changed inputs. */
  version = 0;
  private holders = 0;

  constructor(
    readonly region: Region,
    private readonly free: () => void,
    private readonly parent?: Storage,
  ) {}

  /** The storage that the memory was allocated for. */
  get owner(): Storage {
    return this.parent?.owner ?? this;
  }

  /** A storage of its own for all or part of this memory, which it holds until it is freed. */
  share(region: Region, onFree?: () => void): Storage {
    this.retain();
    const free = (): void => {
      onFree?.();
      this.release();
    };
    return new Storage(region, free, this);
  }

  retain(): void {
    this.holders++;
  }

  release(): void {
    if (--this.holders === 0) this.free();
  }
}

/** A dense, row-major array on a device. The scope in which it is made frees it. */
export class Tensor {
  readonly size: number;
  private held: Storage | undefined;

  /** @internal Tensors come from a device or from an operation. */
  constructor(
    readonly device: Device,
    readonly shape: Shape,
    readonly dtype: DType,
    storage: Storage,
  ) {
    this.size = sizeOf(shape);
    this.held = storage;
    storage.retain();
    own(this);
  }

  /** @internal */
  get storage(): Storage {
    if (this.held) return this.held;
    throw new Error(`The tensor ${this} was freed: return it from its scope, or keep() it.`);
  }

  get disposed(): boolean {
    return this.held === undefined;
  }

  /** The values as they are at this call; the tensor may be freed before the promise settles. */
  async read<Data extends TensorData = Float32Array>(): Promise<Data> {
    return (await this.device.read([this]))[0] as Data;
  }

  /** The value of a tensor of one element. */
  async item(): Promise<number> {
    if (this.size !== 1) throw new Error(`item: ${this} is not one number; use read().`);
    return (await this.read())[0];
  }

  /** Replaces all the values, in place. */
  write(values: ArrayLike<number>): this {
    this.device.write(this, values);
    return this;
  }

  /** Takes the tensor out of its scope: it lives until `dispose()`. */
  keep(): this {
    disown(this);
    return this;
  }

  dispose(): void {
    disown(this);
    this.held?.release();
    this.held = undefined;
  }

  toString(): string {
    return `${this.dtype}${formatShape(this.shape)}`;
  }
}
