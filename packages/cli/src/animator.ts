// `--model` and its controls as one function from voices to motion, whichever kind of model it names.
import { fileURLToPath } from 'node:url';
import { decodeCheckpoint, type Device, type DeviceKind } from '@dyad/core-tensor';
import { animate, DyaPlex, speechTowerFor, type AnimateOptions } from '@dyad/dyaplex';
import {
  Adapter,
  animateFlow,
  directionFrom,
  FlowModel,
  hearsSpeech,
  type Direction,
} from '@dyad/flow-dit';
import type { Motion } from '@dyad/smplx';
import type { ChunkedVoices, Speaker, SpeechTower, Voices } from '@dyad/speech';
import { DYAPLEX_URL, FLOW_URL } from '@dyad/starter';
import { readAs } from './errors.js';
import { readMotionFolder } from './flow/config.js';
import { controlOptions, readDirections, type ControlOptions } from './flow/controls.js';
import { readMotionOptions, type MotionFlags } from './motion-files.js';
import { refuseOptions, withDevice } from './options.js';
import { wordsOptions, type SpeechFlags } from './speech/options.js';
import {
  expectKnownTower,
  isTold,
  readWeights,
  refuseUnusedWeights,
  speakerOf,
  trainedSpeech,
  type NamedTower,
  type Transcript,
} from './speech/speech.js';

export interface ModelOptions extends ControlOptions, MotionFlags, SpeechFlags {
  model: string;
  partner?: string;
  words?: string;
  wordsA?: string;
  device: DeviceKind;
}

export interface Take extends Pick<AnimateOptions, 'seed' | 'partner' | 'onProgress'> {
  transcripts?: { a?: Transcript; b?: Transcript };
  /** All of a conversation that is animated only in part, to take voice prompts from. */
  whole?: Voices;
}

/** It reads `voices` once. An adapter and a voice prompt, which go first, read `again`. */
export type Animator = (
  voices: Voices | ChunkedVoices,
  take: Take,
  again?: Voices | ChunkedVoices,
) => Promise<{ a: Motion; b: Motion }>;

const STARTERS = new Map([
  ['dyaplex', DYAPLEX_URL],
  ['flow', FLOW_URL],
]);

/** A starter's name stands for its file. */
export function checkpointPath(name: string): string {
  const starter = STARTERS.get(name.toLowerCase());
  return starter ? fileURLToPath(starter) : name;
}

export function withAnimator(
  options: ModelOptions,
  use: (animator: Animator, device: Device) => Promise<void>,
): Promise<void> {
  return withDevice(options.device, async (device) => {
    const model = await readAs(checkpointPath(options.model), (bytes) => {
      const { kind } = decodeCheckpoint(bytes);
      if (kind === 'flow') return FlowModel.load(device, bytes);
      if (kind !== 'dyaplex')
        throw new Error(
          `The checkpoint holds a "${kind}" model: pass a "dyaplex" or a "flow" checkpoint.`,
        );
      const loaded = DyaPlex.load(device, bytes, { precision: 'auto' });
      expectKnownTower(loaded.config.tower);
      return loaded;
    });
    if (model instanceof FlowModel) return use(await flowAnimator(model, options), device);
    refuseOptions(
      options,
      controlOptions(),
      'is for a flow model, and DyaPlex has no such control; pass --model flow, or leave it out',
    );
    return use(await dyaplexAnimator(model, options), device);
  });
}

async function dyaplexAnimator(model: DyaPlex, options: ModelOptions): Promise<Animator> {
  refuseOptions(
    options,
    [wordsOptions()[1]],
    "is for a flow model; DyaPlex is told only B's words",
  );
  const { tower } = model.config;
  const [opened] = await openTowers([tower], options, model.device);
  const speech = speechTowerFor(tower, opened);
  return async (voices, take, again = voices) => {
    const speaker = await speakerOf(speech.name, take.whole ?? again, 'b', take.transcripts?.b);
    return animate(model, voices, { ...take, speech, ...speaker });
  };
}

/** The speech tower that each model was trained with. Models that name the same one share it. */
async function openTowers(
  configs: NamedTower[],
  options: ModelOptions,
  device: Device,
): Promise<SpeechTower[]> {
  const names = configs.map(({ speechTower }) => speechTower);
  refuseUnusedWeights(options, names, 'leave it out, or choose another --model');
  if (!names.some((name) => isTold(name, 'words')))
    refuseOptions(
      options,
      wordsOptions(),
      'is for a model that hears through personaplex or moshi',
    );
  const opened = new Map<string, SpeechTower>();
  const towers = [];
  for (const config of configs) {
    const key = JSON.stringify([config.speechTower, readWeights(config.speechWeights)?.files]);
    const tower = opened.get(key) ?? (await trainedSpeech(config, options, device));
    opened.set(key, tower);
    towers.push(tower);
  }
  return towers;
}

async function flowAnimator(first: FlowModel, options: ModelOptions): Promise<Animator> {
  const { device } = first;
  const { steps, guidance, solver } = options;
  const models = [first];
  if (options.cascade)
    models.push(await readAs(options.cascade, (bytes) => FlowModel.load(device, bytes)));
  if (!models.some(({ config }) => config.generates.includes('body'))) {
    throw new Error(
      `${options.model} generates only a face; add a model for the body with --cascade.`,
    );
  }
  if (options.vocabulary && !options.adapter)
    throw new Error('--vocabulary is for an adapter; pass --adapter too.');
  const adapter =
    options.adapter && (await readAs(options.adapter, (bytes) => Adapter.load(device, bytes)));
  const conditions = models.flatMap(({ config }) => Object.keys(config.conditions));
  const unheeded =
    adapter &&
    (['arousal', 'valence', 'gestures'] as const).find(
      (name) =>
        adapter.config[name] && !conditions.some((own) => own.startsWith(name.replace(/s$/, ''))),
    );
  if (unheeded) {
    throw new Error(
      `${options.adapter} predicts ${unheeded}, and the model was not trained with ${unheeded}; use a pair that match.`,
    );
  }
  const vocabulary = options.vocabulary
    ? await readMotionFolder(options.vocabulary, await readMotionOptions(options))
    : {};
  const given = await readDirections(options, options.partner === undefined);
  const hearers = models.map(({ config }) => config).filter(hearsSpeech);
  const towers = await openTowers(
    [...hearers, ...(adapter ? [adapter.config] : [])],
    options,
    device,
  );
  const [adapted, speech] = [adapter ? towers.pop() : undefined, towers.at(0)];
  if (towers.some((tower) => tower !== speech))
    throw new Error(
      'The models of the cascade hear through different speech towers; train them alike.',
    );

  return async (voices, { transcripts, whole, ...take }, again = voices) => {
    const isGenerated = (who: 'a' | 'b'): boolean => who === 'b' || !take.partner;
    const introduce = async (who: 'a' | 'b', tower?: SpeechTower): Promise<Speaker> =>
      tower && isGenerated(who)
        ? speakerOf(tower.name, whole ?? again, who, transcripts?.[who])
        : {};
    const direct = async (who: 'a' | 'b'): Promise<Direction> => {
      if (!adapter || !isGenerated(who)) return given[who];
      const codes = await adapter.predict(again, who, adapted, await introduce(who, adapted));
      return { ...directionFrom(codes, adapter.config, vocabulary), ...given[who] };
    };
    const [a, b] = [await direct('a'), await direct('b')];
    const speakers = { a: await introduce('a', speech), b: await introduce('b', speech) };
    return animateFlow(models, voices, {
      ...take,
      a,
      b,
      speech,
      speakers,
      steps,
      guidance,
      solver,
    });
  };
}
