import {
  cropDrawer,
  decodeCheckpoint,
  Initializer,
  Random,
  train,
  type Device,
  type HostTensors,
  type TrainingOptions,
} from '@dyad/core-tensor';
import { Codec } from './codec.js';
import { featureWidth, type CodecConfig } from './config.js';
import { FRAMES_PER_STEP, type Features } from './features.js';

/** Crops from which the channels' means and scales are taken. */
const STATISTICS_CROPS = 256;

/** Draws batches [count, 2 * steps, featureWidth] from the stretches with no invalid frame. */
function batchDrawer(
  clips: readonly Features[],
  config: CodecConfig,
  steps: number,
): (count: number, random: Random) => Float32Array {
  const stepSize = FRAMES_PER_STEP * featureWidth(config);
  const stretches = clips.flatMap(({ values, valid }) => {
    const found: Float32Array[] = [];
    for (let start = 0, end = 0; start < valid.length; start = ++end) {
      while (valid[end]) end++;
      if (end > start) found.push(values.subarray(start * stepSize, end * stepSize));
    }
    return found;
  });
  const drawCrop = cropDrawer(
    stretches.map(({ length }) => length / stepSize),
    steps,
  );
  return (count, random) => {
    const batch = new Float32Array(count * steps * stepSize);
    for (let row = 0; row < count; row++) {
      const { index, start } = drawCrop(random);
      const crop = stretches[index].subarray(start * stepSize, (start + steps) * stepSize);
      batch.set(crop, row * crop.length);
    }
    return batch;
  };
}

/** Trains a new codec on people's motion, as `FeatureWriter` gives it. */
export async function trainCodec(
  device: Device,
  config: CodecConfig,
  corpus: { training: readonly Features[]; heldOut: readonly Features[] },
  options: TrainingOptions,
): Promise<Codec> {
  const { batch, frames, seed } = options;
  if (frames < 2) throw new Error('A codec trains on crops of 2 frames or more.');
  const drawTraining = batchDrawer(corpus.training, config, frames);
  const drawHeldOut = batchDrawer(corpus.heldOut, config, frames);
  const shape = [batch, FRAMES_PER_STEP * frames, featureWidth(config)];
  const codec = new Codec(new Initializer(device, seed), config);
  codec.fitStatistics(drawTraining(STATISTICS_CROPS, new Random(seed)));
  await train(
    {
      kind: 'codec',
      config,
      model: codec,
      parameters: codec.parameters(),
      weightDecay: 0,
      loss: (random) =>
        codec.loss(device.tensor(drawTraining(batch, random), shape), codec.drawStages(random)),
      heldOutLoss: (random) => codec.loss(device.tensor(drawHeldOut(batch, random), shape)),
    },
    options,
  );
  return codec;
}

/**
 * Throws unless a saved run of a model that holds a codec began with this one. Another codec's
 * tokens have the same range, so nothing else would notice the swap.
 */
export function expectSameCodec(state: Uint8Array, codec: HostTensors): void {
  const { tensors } = decodeCheckpoint(state);
  const isSame = Object.entries(codec).every(([name, { data }]) =>
    data.every((value, i) => value === tensors[`codec.${name}`]?.data[i]),
  );
  if (!isSame) throw new Error('The saved run began with another codec; resume it with that one.');
}
