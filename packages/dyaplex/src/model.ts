import { decodeCheckpoint, Initializer, Module } from '@dyad/core-tensor';
import type { Device, Precision } from '@dyad/core-tensor';
import { Codec, parseConfig } from '@dyad/rvq-vae';
import { dyaplexSchema, type DyaPlexConfig } from './config.js';
import { MotionTower } from './tower.js';

/** Below this, the weights fit in a processor's cache. */
const LARGE_TOWER = 10_000_000;

const isLarge = (tower: MotionTower): boolean =>
  Object.values(tower.parameters()).reduce((sum, { size }) => sum + size, 0) > LARGE_TOWER;

/** A motion tower and the codec whose tokens it speaks. A checkpoint holds both. */
export class DyaPlex extends Module {
  readonly device: Device;
  readonly codec: Codec;
  readonly tower: MotionTower;

  constructor(
    init: Initializer,
    readonly config: DyaPlexConfig,
    /** Where the training data came from. */
    readonly data = 'untrained',
  ) {
    super();
    this.device = init.device;
    this.codec = new Codec(init, config.codec);
    this.tower = new MotionTower(init, config);
  }

  /**
   * Reads a checkpoint of the kind "dyaplex". With a `precision` the tower's weights are packed,
   * which makes a stream faster, and a model that cannot be trained or saved. `auto` packs a large
   * tower in f16, and a small one in f32, which rounds no weight.
   */
  static load(
    device: Device,
    file: Uint8Array | ArrayBuffer,
    { precision }: { precision?: Precision | 'auto' } = {},
  ): DyaPlex {
    const { config, tensors, data } = decodeCheckpoint(file, 'dyaplex');
    const blank = new Initializer(device, 'blank');
    const model = new DyaPlex(blank, parseConfig(dyaplexSchema, config), data);
    try {
      model.loadState(tensors);
      if (precision === 'auto') precision = isLarge(model.tower) ? 'f16' : 'f32';
      if (precision) model.tower.pack(precision);
      device.trim();
      return model;
    } catch (error) {
      model.dispose();
      throw error;
    }
  }

  override dispose(): void {
    this.codec.dispose();
    this.tower.dispose();
  }
}
