import {
  cropDrawer,
  decodeCheckpoint,
  Initializer,
  inPieces,
  mul,
  Random,
  train,
  type Device,
  type HostTensors,
  type Tensor,
  type TrainingOptions,
} from '@dyad/core-tensor';
import { Codec, type PieceCodes } from './codec.js';
import { featureWidth, type CodecConfig } from './config.js';
import { FRAMES_PER_STEP, type Features } from './features.js';

/** One person's features, which stay on disk and give a crop at a time. */
export interface StoredFeatures {
  /** The runs of valid steps, each [start, end). */
  stretches: readonly (readonly [number, number])[];
  /** [2 * steps, featureWidth] */
  read(start: number, steps: number): Float32Array;
}

type Clips = readonly (Features | StoredFeatures)[];

/** Crops from which the channels' means and scales are taken. */
const STATISTICS_CROPS = 256;

function asStored({ steps, values, valid }: Features): StoredFeatures {
  const stretches: [number, number][] = [];
  for (let start = 0, end = 0; start < valid.length; start = ++end) {
    while (valid[end]) end++;
    if (end > start) stretches.push([start, end]);
  }
  const size = values.length / steps;
  return {
    stretches,
    read: (start, count) => values.subarray(start * size, (start + count) * size),
  };
}

/** Draws crops [2 * steps, featureWidth] from the stretches with no invalid frame. */
function batchDrawer(
  clips: Clips,
  steps: number,
): (count: number, random: Random) => Float32Array[] {
  const stretches = clips
    .map((clip) => ('read' in clip ? clip : asStored(clip)))
    .flatMap((clip) => clip.stretches.map(([first, end]) => ({ clip, first, end })));
  const drawCrop = cropDrawer(
    stretches.map(({ first, end }) => end - first),
    steps,
  );
  return (count, random) =>
    Array.from({ length: count }, () => {
      const { index, start } = drawCrop(random);
      const { clip, first } = stretches[index];
      return clip.read(first + start, steps);
    });
}

function join(crops: readonly Float32Array[]): Float32Array {
  const all = new Float32Array(crops.length * crops[0].length);
  crops.forEach((crop, row) => all.set(crop, row * crop.length));
  return all;
}

interface CodecPiece {
  features: Tensor;
  share: number;
  /** The whole batch needs none: it finds its codes as it goes, and moves those of its `stages`. */
  codes?: PieceCodes;
  stages?: number[];
}

/** Trains a new codec on people's motion, as `FeatureWriter` gives it. */
export async function trainCodec(
  device: Device,
  config: CodecConfig,
  corpus: { training: Clips; heldOut: Clips },
  options: TrainingOptions,
): Promise<Codec> {
  const { batch, microBatch, frames, seed } = options;
  if (frames < 2) throw new Error('A codec trains on crops of 2 frames or more.');
  const drawers = {
    training: batchDrawer(corpus.training, frames),
    heldOut: batchDrawer(corpus.heldOut, frames),
  };
  const codec = new Codec(new Initializer(device, seed), config);

  const draw = (random: Random, side: keyof typeof drawers): CodecPiece[] => {
    const pieces = inPieces(drawers[side](batch, random), microBatch).map(({ crops, share }) => {
      const shape = [crops.length, FRAMES_PER_STEP * frames, featureWidth(config)];
      return { features: device.tensor(join(crops), shape), share };
    });
    if (side === 'heldOut') return pieces;
    const stages = codec.drawStages(random);
    if (pieces.length === 1) return [{ ...pieces[0], stages }];
    const codes = codec.learnCodes(
      pieces.map(({ features }) => features),
      stages,
    );
    return pieces.map((piece, i) => ({ ...piece, codes: codes[i] }));
  };
  const loss = ({ features, share, codes, stages }: CodecPiece): Tensor =>
    mul(codes ? codec.pieceLoss(features, codes) : codec.loss(features, stages), share);

  try {
    codec.fitStatistics(join(drawers.training(STATISTICS_CROPS, new Random(seed))));
    const parameters = codec.parameters();
    await train(
      { kind: 'codec', config, model: codec, parameters, weightDecay: 0, draw, loss },
      options,
    );
    return codec;
  } catch (error) {
    codec.dispose();
    throw error;
  }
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
