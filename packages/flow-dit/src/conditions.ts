// The one way in which anything reaches the model: speech, the partner, a face, a level or a gesture.
import {
  add,
  cast,
  concat,
  Embedding,
  Linear,
  Module,
  reshape,
  silu,
  type Device,
  type Initializer,
  type Tensor,
} from '@dyad/core-tensor';
import { partsOf, type Condition } from './config.js';
import { givenIn, Normaliser, stack } from './normaliser.js';
import { trackOf, type Track } from './tracks.js';

/** Turns tracks into [batch, frames, features], before they are projected to the model's width. */
type Describe = (tracks: readonly Track[]) => Tensor;

export class ConditionEncoder extends Module {
  readonly normaliser: Normaliser | undefined;
  readonly table: Embedding | undefined;
  readonly input: Linear;
  /** Values also pass through an MLP (4.4.3). */
  readonly hidden: Linear | undefined;
  readonly output: Linear | undefined;
  private readonly describe: Describe;
  private readonly device: Device;
  private readonly partStarts: number[];

  constructor(init: Initializer, spec: Condition, width: number) {
    super();
    const { device } = init;
    const parts = partsOf(spec);
    let features = spec.width;
    if (spec.kind === 'values') {
      const normaliser = (this.normaliser = new Normaliser(device, parts));
      this.describe = (tracks) => normaliser.normalise(tracks);
      this.hidden = new Linear(init, width, width);
      this.output = new Linear(init, width, width);
    } else if (spec.kind === 'tokens') {
      // The last entry is the null token.
      const table = (this.table = new Embedding(init, spec.entries + 1, spec.dim));
      this.describe = (tracks) => {
        const ids = stack(device, tracks, (id) => (Number.isNaN(id) ? spec.entries : id));
        return reshape(table.forward(cast(ids, 'int32')), [tracks.length, tracks[0].frames, -1]);
      };
      features *= spec.dim;
    } else {
      this.describe = (tracks) =>
        stack(
          device,
          tracks.map((track) => passedThresholds(track, spec.buckets - 1)),
          (passed) => passed || 0,
        );
      features *= spec.buckets - 1;
    }
    this.input = new Linear(init, features + parts.length, width);
    this.device = device;
    this.partStarts = parts.map((_, i) => parts.slice(0, i).reduce((sum, part) => sum + part, 0));
  }

  /** One track for each row of a batch -> [batch, frames, width] */
  forward(tracks: readonly Track[]): Tensor {
    const { partStarts, hidden, output } = this;
    const firstOfEachPart = tracks.map(({ frames, width, values }) =>
      trackOf(frames, partStarts.length, (frame, part) => values[frame * width + partStarts[part]]),
    );
    const given = givenIn(this.device, firstOfEachPart);
    const x = this.input.forward(concat([this.describe(tracks), given], 2));
    return hidden && output ? add(x, output.forward(silu(hidden.forward(x)))) : x;
  }
}

/**
 * One column for each threshold: has the level passed it? Projected, this is a table of buckets in
 * which neighbours start alike, and a level between two buckets blends them.
 */
function passedThresholds({ frames, width, values }: Track, thresholds: number): Track {
  return trackOf(frames, width * thresholds, (frame, column) => {
    const level = values[frame * width + Math.floor(column / thresholds)];
    return Math.min(1, Math.max(0, level - (column % thresholds)));
  });
}
