import {
  Initializer,
  inPieces,
  mul,
  Random,
  train,
  type Device,
  type Piece,
  type TrainingOptions,
} from '@dyad/core-tensor';
import { expectSameCodec, parseConfig, type Codec } from '@dyad/rvq-vae';
import { flowSchema, type FlowConfig } from './config.js';
import { batchDrawer, cutTrack, type Examples } from './crops.js';
import { fitThresholds } from './dynamism.js';
import type { FlowExample } from './examples.js';
import { flowLoss, type Crop } from './flow.js';
import { FlowModel } from './model.js';

export interface FlowCorpus {
  training: Examples;
  heldOut: Examples;
  /** From `gestureExample`: movements to splice into crops, as practice in following a gesture. */
  gestures?: readonly FlowExample[];
  /** The codec that made the examples' `gestureCodes`. */
  codec?: Codec;
}

export type FlowTrainingOptions = Omit<TrainingOptions, 'frames'>;

/** Means and deviations are taken from about this many frames. */
const STATISTICS_FRAMES = 32_768;

/** Trains a new model, or goes on from a copy of a trained one, as the second stage of 4.2 does. */
export async function trainFlow(
  device: Device,
  start: FlowConfig | FlowModel,
  corpus: FlowCorpus,
  options: FlowTrainingOptions,
): Promise<FlowModel> {
  const isNew = !(start instanceof FlowModel);
  const given = isNew ? parseConfig(flowSchema, start) : start.config;
  checkCorpus(given, corpus, isNew);
  const config = withThresholds(given, corpus.training);
  const [drawTraining, drawHeldOut] = [corpus.training, corpus.heldOut].map((examples) =>
    batchDrawer(config, examples, corpus.gestures),
  );
  const model = new FlowModel(new Initializer(device, options.seed), config, options.data);
  try {
    if (isNew) {
      const crops = drawTraining(
        Math.ceil(STATISTICS_FRAMES / config.frames),
        new Random(options.seed),
      );
      model.normaliser.fit(crops.map(({ target }) => target));
      for (const [name, { normaliser }] of Object.entries(model.conditions)) {
        normaliser?.fit(crops.flatMap(({ conditions }) => conditions[name] ?? []));
      }
      if (corpus.codec) model.codec?.loadState(await corpus.codec.saveState());
    } else {
      model.loadState(await start.saveState());
    }
    if (options.resume && model.codec)
      expectSameCodec(options.resume, await model.codec.saveState());
    const trained = Object.entries(model.parameters()).filter(
      ([name]) => !name.startsWith('codec.'),
    );
    await train<Piece<Crop>>(
      {
        kind: 'flow',
        config,
        model,
        parameters: Object.fromEntries(trained),
        weightDecay: 0.01,
        draw(random, side) {
          const drawCrops = side === 'training' ? drawTraining : drawHeldOut;
          return inPieces(drawCrops(options.batch, random), options.microBatch);
        },
        // The loss is a mean over all frames, given or not, so every crop counts alike.
        loss: ({ crops, share }) => mul(flowLoss(model, crops), share),
      },
      options,
    );
    return model;
  } catch (error) {
    model.dispose();
    throw error;
  }
}

function withThresholds(config: FlowConfig, examples: Examples): FlowConfig {
  const conditions = Object.entries(config.conditions).map(([name, spec]) => {
    if (spec.kind !== 'levels' || spec.thresholds) return [name, spec] as const;
    const tracks = examples.map((example) => cutTrack(example, name));
    return [name, { ...spec, thresholds: fitThresholds(tracks, spec.buckets) }] as const;
  });
  return { ...config, conditions: Object.fromEntries(conditions) };
}

function checkCorpus(config: FlowConfig, corpus: FlowCorpus, isNew: boolean): void {
  const { training, heldOut, gestures = [], codec } = corpus;
  const names = [...config.generates, ...Object.keys(config.conditions)];
  const lacking = names.find(
    (name) =>
      name !== 'gesture' &&
      [...training, ...heldOut].some((example) => 'tracks' in example && !example.tracks[name]),
  );
  if (lacking)
    throw new Error(`An example lacks "${lacking}"; prepare it with this configuration.`);
  // A control that training never saw would be accepted later, and do nothing.
  const unseen = names.find(
    (name) =>
      name !== 'gesture' &&
      !training.some((example) => cutTrack(example, name).values.some(Number.isFinite)),
  );
  if (unseen)
    throw new Error(
      `No training example gives "${unseen}"; add it to the corpus, or leave it out.`,
    );
  if (gestures.length > 0 && !('gesture' in config.conditions)) {
    throw new Error(
      'Gestures to splice in need the condition "gesture"; add it, or leave them out.',
    );
  }
  if (isNew && config.codec && !codec) {
    throw new Error(
      'The condition "gestureCodes" needs the codec that made them; pass it with the corpus.',
    );
  }
  const weights = training.map(({ weight = 1 }) => weight);
  if (!weights.every((weight) => weight >= 0 && weight < Infinity) || !weights.some(Boolean)) {
    throw new Error('Weights must be finite, 0 or more, and not all 0.');
  }
}
