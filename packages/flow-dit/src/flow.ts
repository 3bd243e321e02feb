// Flow matching. A sample at time t is t·x + (1 − (1 − σ)·t)·ε, and moves at x − (1 − σ)·ε.
import {
  add,
  concat,
  div,
  mul,
  repeat,
  scope,
  slice,
  sub,
  sum,
  type Tensor,
} from '@dyad/core-tensor';
import { PART_NAMES, PART_WIDTHS } from './body.js';
import { outputWidth, type FlowConfig, type Sampling } from './config.js';
import type { FlowModel } from './model.js';
import { givenIn } from './normaliser.js';
import { emptyTrack, joinTracks, type Track, type Tracks } from './tracks.js';

/** A predicted sample's error is never magnified by more than one over this. */
const LEAST_NOISE = 0.25;

const noiseShare = (time: number, { sigmaMin }: FlowConfig): number => 1 - (1 - sigmaMin) * time;

/** Spreads [0, 1] over the flow's time. Slow motion shows through heavy noise, so most is decided early. */
export function shiftTime(uniform: number, { timeShift }: FlowConfig): number {
  return uniform / (uniform + timeShift * (1 - uniform));
}

/** One row of a training batch. */
export interface Crop {
  /** What the model generates, side by side. Frames that are not given are not scored. */
  target: Track;
  conditions: Tracks;
  /** Standard normal, in the target's shape. */
  noise: Track;
  time: number;
  weight: number;
}

/** Equation 1, and the same on the error's change from frame to frame. */
export function flowLoss(model: FlowModel, crops: readonly Crop[]): Tensor {
  const { config, device } = model;
  const perCrop = (value: (crop: Crop) => number): Tensor =>
    device.tensor(crops.map(value), [crops.length, 1, 1]);
  const targets = crops.map(({ target }) => target);
  const clean = model.normaliser.normalise(targets);
  const noise = concat(
    crops.map((crop) => toTensor(model, crop.noise)),
    0,
  );
  const noisy = add(
    mul(
      clean,
      perCrop(({ time }) => time),
    ),
    mul(
      noise,
      perCrop(({ time }) => noiseShare(time, config)),
    ),
  );
  const context = model.encode(
    crops.map(({ conditions }) => conditions),
    targets[0].frames,
  );
  const predicted = model.forward(
    noisy,
    crops.map(({ time }) => time),
    context,
  );
  const error =
    config.predicts === 'velocity'
      ? sub(predicted, sub(clean, mul(noise, 1 - config.sigmaMin)))
      : div(
          sub(predicted, clean),
          perCrop(({ time }) => Math.max(LEAST_NOISE, noiseShare(time, config))),
        );

  const given = givenIn(device, targets);
  const weights = mul(
    perCrop(({ weight }) => weight),
    device.tensor(channelWeights(config)),
  );
  const squares = (x: Tensor, mask: Tensor): Tensor => sum(mul(mul(x, x), mul(mask, weights)));
  const later = (x: Tensor): Tensor => slice(x, 1, 1);
  const earlier = (x: Tensor): Tensor => slice(x, 1, 0, -1);
  const changes = squares(sub(later(error), earlier(error)), mul(later(given), earlier(given)));
  return div(add(squares(error, given), mul(changes, config.changeWeight)), error.size);
}

/** [outputs], with a mean of 1. */
function channelWeights(config: FlowConfig): number[] {
  const filled = (length: number, weight: number): number[] => Array<number>(length).fill(weight);
  const weights = config.generates.flatMap((output) =>
    output === 'face'
      ? filled(outputWidth(config, output), 1)
      : PART_NAMES.flatMap((part, i) =>
          filled(PART_WIDTHS[i], part.endsWith('Hand') ? config.handWeight : 1),
        ),
  );
  const mean = weights.reduce((total, weight) => total + weight) / weights.length;
  return weights.map((weight) => weight / mean);
}

const toTensor = ({ device }: FlowModel, { frames, width, values }: Track): Tensor =>
  device.tensor(values, [1, frames, width]);

/** Features to which a window's frames are drawn, each as strongly as its `pull`, from 0 to 1. */
export interface Anchor {
  track: Track;
  pull: readonly number[];
}

/** Carries noise to one window of features, with a single readback. */
export async function sampleWindow(
  model: FlowModel,
  noise: Track,
  conditions: Tracks,
  sampling: Sampling,
  anchor?: Anchor,
): Promise<Track> {
  const { config, device } = model;
  const { frames, width } = noise;
  const { guidance } = sampling;
  const values = await scope(() => {
    const given = Object.keys(config.conditions).filter((name) => conditions[name]);
    const unguided = given.filter((name) => !config.conditions[name].guided);
    const isGuided = guidance !== 1 && unguided.length < given.length;
    const bare = Object.fromEntries(unguided.map((name) => [name, conditions[name]]));
    // Both branches of the guidance go through the network as one batch.
    const rows = isGuided ? [conditions, bare] : [conditions];
    const context = model.encode(rows, frames);
    const known = anchor && {
      sample: model.normaliser.normalise([anchor.track]),
      pull: device.tensor(anchor.pull, [frames, 1]),
    };

    const gesture = config.steering && conditions.gesture && asOutput(conditions.gesture, config);
    const asked = gesture && {
      sample: model.normaliser.normalise([gesture]),
      pull: givenIn(device, [gesture]),
    };

    const network = model.recordForward([rows.length, frames, width], context);
    const velocity = (x: Tensor, time: number, isSteered: boolean): Tensor => {
      const towards = (sample: Tensor): Tensor =>
        div(sub(sample, mul(x, 1 - config.sigmaMin)), noiseShare(time, config));
      let predicted = network.run(repeat(x, 0, rows.length), time);
      if (isGuided) predicted = lerp(slice(predicted, 0, 1), slice(predicted, 0, 0, 1), guidance);
      let result = config.predicts === 'velocity' ? predicted : towards(predicted);
      // Training only ever showed a gesture beside its own noisy self. Left free, the two drift apart.
      for (const goal of [isSteered && asked, known]) {
        if (goal) result = lerp(result, towards(goal.sample), goal.pull);
      }
      return result;
    };

    try {
      const sample = integrate(toTensor(model, noise), velocity, sampling, config);
      return model.normaliser.restore(sample).read();
    } finally {
      network.dispose();
    }
  });
  if (values.every(Number.isFinite)) return { frames, width, values };
  throw new Error('The flow did not stay finite; lower the guidance, or check the checkpoint.');
}

/** Follows the flow from noise to its end. */
function integrate(
  x: Tensor,
  velocity: (x: Tensor, time: number, isSteered: boolean) => Tensor,
  { steps, solver }: Sampling,
  config: FlowConfig,
): Tensor {
  for (let step = 0; step < steps; step++) {
    const [from, to] = [step, step + 1].map((at) => shiftTime(at / steps, config));
    const last = x;
    x = scope(() => {
      const advance = (by: Tensor, time: number): Tensor => add(last, mul(by, time - from));
      const isSteered = to <= (config.steering ?? 0);
      const first = velocity(last, from, isSteered);
      const middle = (from + to) / 2;
      return advance(
        solver === 'euler' ? first : velocity(advance(first, middle), middle, isSteered),
        to,
      );
    });
    last.dispose();
  }
  return x;
}

/** A body among the model's outputs, with any face not given. */
function asOutput(body: Track, config: FlowConfig): Track {
  return joinTracks(
    config.generates.map((output) =>
      output === 'body' ? body : emptyTrack(body.frames, outputWidth(config, output)),
    ),
  );
}

const lerp = (from: Tensor, to: Tensor, share: Tensor | number): Tensor =>
  add(from, mul(sub(to, from), share));
