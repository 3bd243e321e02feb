// The speech tower that a configuration names, with the weights that the flags or the configuration do.
import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { PRECISIONS, type Device } from '@dyad/core-tensor';
import { timedWords, type Utterance } from '@dyad/dataset/node';
import type { DyaPlexConfig } from '@dyad/dyaplex';
import {
  prosody,
  swapVoices,
  voiceSample,
  type ChunkedVoices,
  type ModelFiles,
  type Speaker,
  type SpeechTower,
  type Voices,
} from '@dyad/speech';
import * as z from 'zod';
import { printNote } from '../motion-files.js';
import { refuseOptions } from '../options.js';
import { digestsOf, watched, withModelFiles, type Digests } from './files.js';
import { otherWeightsOption, TOWER_NAMES, weightsFor, weightsOptions } from './options.js';
import type { SpeechFlags } from './options.js';
import { blamed, TOWER_KINDS, type TowerKind } from './towers.js';

/** A configuration's `speechWeights`. A folder is not named: checkpoints get shared, and paths should not. */
const weightsSchema = z.object({
  hub: z
    .string()
    .regex(/^\w[\w.-]*\/\w[\w.@-]*$/)
    .optional(),
  precision: z.enum(PRECISIONS),
  layers: z.int().positive(),
  width: z.int().positive(),
  files: z.record(z.string().regex(/^\w[\w.-]*(\/\w[\w.-]*)*$/), z.string().nullable()),
});

export type SpeechWeights = z.infer<typeof weightsSchema>;

/** The part of any model's configuration that names its tower. */
export interface NamedTower {
  speechTower: string;
  speechWeights?: unknown;
}

/** The tower of the shards that a folder already holds. */
export interface EarlierTower extends NamedTower {
  /** The folder, unless its shards may be replaced. */
  keptIn?: string;
}

/** A tower, which is described at once and may be loaded only when it is needed. */
export interface Speech extends Pick<SpeechTower, 'name' | 'layers' | 'width'> {
  weights?: SpeechWeights;
  load(): Promise<SpeechTower>;
}

/** Reads a person's words, if there are any. It is called only for a tower that is told them. */
export type Transcript = () => Promise<Utterance[] | undefined> | undefined;

export const PROSODY: Speech = {
  name: prosody.name,
  layers: prosody.layers,
  width: prosody.width,
  load: async () => prosody,
};

export const readWeights = (noted: unknown): SpeechWeights | undefined =>
  weightsSchema.safeParse(noted).data;

/** A configuration with the tower that the flags name, if they name another. */
export const withChosenTower = <Config extends NamedTower>(
  config: Config,
  { speechTower = config.speechTower }: SpeechFlags,
): Config =>
  speechTower === config.speechTower
    ? config
    : { ...config, speechTower, speechWeights: undefined };

/** A DyaPlex configuration whose motion tower reads this speech tower, whose states may be of any size. */
export const hearing = (
  { codec, tower }: DyaPlexConfig,
  { name, width, weights }: Pick<Speech, 'name' | 'width' | 'weights'>,
): DyaPlexConfig => ({
  codec,
  tower: {
    ...tower,
    speechTower: name,
    speechWidth: width,
    speechWeights: weights,
    speechNorm: tower.speechNorm ?? (weights && true),
  },
});

export const isTold = (tower: string, what: 'words' | 'voice'): boolean =>
  TOWER_KINDS.get(tower)?.isTold.includes(what) ?? false;

/** Throws for flags that are about weights, if none of these towers has any. */
export function refuseUnusedWeights(flags: SpeechFlags, towers: string[], remedy: string): void {
  if (towers.some((name) => name !== prosody.name)) return;
  const reason = `is for a speech tower that has weights, and prosody has none; ${remedy}`;
  refuseOptions(flags, [...weightsOptions(), otherWeightsOption()], reason);
}

/**
 * For training data. Where `earlier` data was made with the same files and precision, its note of them
 * stands, and nothing is loaded until a conversation needs it.
 */
export async function chooseSpeech(
  named: NamedTower,
  flags: SpeechFlags,
  device: Device,
  earlier?: EarlierTower,
): Promise<Speech> {
  const { speechTower: name } = named;
  refuseUnusedWeights(flags, [name], 'add --speech-tower, or leave it out');
  if (name === prosody.name) return PROSODY;
  if (earlier?.keptIn && earlier.speechTower !== name) {
    throw new Error(
      `${earlier.keptIn} was prepared with ${earlier.speechTower}, not ${name}; to go on with it, choose that with --speech-tower or a recipe's "speech", or pass --force to make it again.`,
    );
  }
  const { from, precision } = settle(named, flags);
  const hub = existsSync(from) ? undefined : from;
  const load = (names = new Set<string>()): Promise<SpeechTower> =>
    withModelFiles(from, (files) => loadTower(name, device, watched(files, names), precision));
  const digests = (names: Iterable<string>): Promise<Digests> =>
    withModelFiles(from, (files) => digestsOf(files, names));

  const noted = earlier?.speechTower === name ? readWeights(earlier.speechWeights) : undefined;
  if (noted?.precision === precision) {
    const isSame = once(async () =>
      isDeepStrictEqual(noted.files, await digests(Object.keys(noted.files))),
    );
    const loadSame = once(async () => {
      const tower = await load();
      if (await isSame()) return tower;
      throw new Error(
        `${from} has changed since ${earlier?.keptIn} was prepared; pass --speech-weights with the earlier files, or --force to make it again.`,
      );
    });
    // Comparing a hub's files would download them, which a run that reads no conversation can do without.
    if ((earlier?.keptIn && hub && hub === noted.hub) || (await isSame()))
      return { name, layers: noted.layers, width: noted.width, weights: noted, load: loadSame };
  }
  const names = new Set<string>();
  const tower = await load(names);
  const { layers, width } = tower;
  const weights = { ...(hub && { hub }), precision, layers, width, files: await digests(names) };
  return { name, layers, width, weights, load: async () => tower };
}

function once<Result>(work: () => Promise<Result>): () => Promise<Result> {
  let result: Promise<Result> | undefined;
  return () => (result ??= work());
}

/** For a checkpoint, whose network would make nonsense of another's states. */
export async function trainedSpeech(
  named: NamedTower,
  flags: SpeechFlags,
  device: Device,
): Promise<SpeechTower> {
  const { speechTower: name } = named;
  if (name === prosody.name) return prosody;
  const { from, precision } = settle(named, flags);
  return withModelFiles(from, async (files) => {
    // Loading goes first, as it refuses a device that is too small before anything large is downloaded.
    const tower = await loadTower(name, device, files, precision);
    const noted = (!flags.otherSpeechWeights && readWeights(named.speechWeights)?.files) || {};
    const needed = Object.keys(noted).filter((file) => noted[file]);
    const found = await digestsOf(files, needed);
    const other = needed.find((file) => found[file] !== noted[file]);
    if (!other) return tower;
    throw new Error(
      `${from} does not have the ${other} that the model was trained with (SHA-256 ${noted[other]?.slice(0, 12)}…); pass --speech-weights with that one or, if these are the same weights saved another way, add --other-speech-weights.`,
    );
  });
}

/** What a tower is told of one person: their words, and a sample of their voice. */
export async function speakerOf(
  tower: string,
  voices: Voices | ChunkedVoices,
  who: 'a' | 'b',
  transcript?: Transcript,
): Promise<Speaker> {
  const speaker: Speaker = {};
  if (isTold(tower, 'words')) {
    const utterances = await transcript?.();
    if (utterances) speaker.words = timedWords(utterances);
    else
      printNote(
        `${tower} hears a recording without ${who.toUpperCase()}'s words, as it has no transcript: ${who}.tsv in a conversation folder, or --words${who === 'a' ? '-a' : ''} for one recording.`,
      );
  }
  if (isTold(tower, 'voice'))
    speaker.voice = await voiceSample(who === 'b' ? voices : swapVoices(voices));
  return speaker;
}

export function expectKnownTower({ speechTower }: NamedTower): void {
  if (speechTower !== prosody.name) kindOf(speechTower);
}

function kindOf(name: string): TowerKind {
  const kind = TOWER_KINDS.get(name);
  if (kind) return kind;
  throw new Error(
    `The model reads the "${name}" speech tower, and the command has only ${TOWER_NAMES.join(', ')}; give that tower to the library instead.`,
  );
}

/** Where the weights are, and how to hold them: as the flags say, or else the configuration, or else as usual. */
function settle(
  { speechTower: name, speechWeights }: NamedTower,
  flags: SpeechFlags,
): Pick<TowerKind, 'precision'> & { from: string } {
  const usual = readWeights(speechWeights) ?? kindOf(name);
  const from = weightsFor(name, flags) ?? usual.hub;
  if (from !== undefined) return { from, precision: flags.speechPrecision ?? usual.precision };
  throw new Error(
    `The model hears through ${name}, with weights that came from a folder; pass --speech-weights with that folder, or with ${kindOf(name).hub} if it was a copy of that.`,
  );
}

async function loadTower(
  name: string,
  device: Device,
  files: ModelFiles,
  precision: TowerKind['precision'],
): Promise<SpeechTower> {
  const tower = await kindOf(name).load(device, files, precision);
  if (tower.name === name) return blamed(tower);
  throw new Error(
    `${files.origin} holds ${tower.name}, not ${name}; pass --speech-weights with ${name}'s files, such as ${kindOf(name).hub}.`,
  );
}
