// What `dyad train flow` and `dyad data prepare --model flow` share.
import { readdir } from 'node:fs/promises';
import { join, parse } from 'node:path';
import type { Device } from '@dyad/core-tensor';
import type { Conversation, Person } from '@dyad/dataset';
import {
  preferredMotions,
  readAnnotations,
  readMotionFile,
  type Annotations,
  type MotionFileOptions,
} from '@dyad/dataset/node';
import {
  curveNames,
  FLOW_PRESETS,
  flowSchema,
  gestureExample,
  hearsSpeech,
  usualConditions,
  type FlowConfig,
  type FlowExample,
  type Performer,
} from '@dyad/flow-dit';
import { Codec, parseConfig } from '@dyad/rvq-vae';
import type { Motion } from '@dyad/smplx';
import { prosody } from '@dyad/speech';
import { Option } from 'commander';
import { readAs, readJson } from '../errors.js';
import { printNote } from '../motion-files.js';
import { refuseOptions, type ConfigOptions } from '../options.js';
import { speechOptions, type SpeechFlags } from '../speech/options.js';
import {
  chooseSpeech,
  PROSODY,
  speakerOf,
  withChosenTower,
  type EarlierTower,
  type Speech,
  type Transcript,
} from '../speech/speech.js';

export interface FlowConfigOptions extends ConfigOptions, SpeechFlags {
  generates?: string[];
  conditions?: string[];
  codec?: string;
  gestures?: string;
}

export const parseNames = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

export const flowConfigOptions = (): Option[] => [
  new Option('--generates <list>', '"body", "face" or both, in place of the preset\'s')
    .argParser((text) => parseNames(text.toLowerCase()))
    .conflicts('config'),
  new Option(
    '--conditions <list>',
    'such as "speech,partnerBody,arousal", in place of the preset\'s',
  )
    .argParser(parseNames)
    .conflicts('config'),
  new Option('--codec <file>', 'the codec that makes the condition "gestureCodes"'),
  new Option(
    '--gestures <folder>',
    'motion files to splice in, as practice in following a gesture',
  ),
];

/** `earlier` is the tower of any shards that are there, which need not be loaded to be described. */
export async function readFlowConfig(
  options: FlowConfigOptions,
  device: Device,
  earlier?: EarlierTower,
): Promise<{ config: FlowConfig; codec?: Codec; speech: Speech }> {
  const codec =
    options.codec === undefined
      ? undefined
      : await readAs(options.codec, (bytes) => Codec.load(device, bytes));
  const complete = (config: unknown): FlowConfig =>
    parseConfig(flowSchema, { ...(config as object), codec: codec?.config });
  const asked = options.config
    ? await readJson(options.config, complete)
    : complete(fromPreset(options, codec));

  const named = withChosenTower(asked, options);
  const isDeaf = !hearsSpeech(asked);
  if (isDeaf) refuseOptions(options, speechOptions(), 'is for a model that has a speech condition');
  if (named.speechTower === prosody.name && Object.keys(asked.conditions).some(isTokens))
    throw new Error('prosody has no tokens; pass --speech-tower mimi, or the condition "speech".');
  const speech = isDeaf ? PROSODY : await chooseSpeech(named, options, device, earlier);
  const conditions = Object.entries(asked.conditions).map(([name, spec]) => [
    name,
    isStates(name) ? { ...spec, width: speech.width } : spec,
  ]);
  const config = complete({
    ...named,
    speechWeights: speech.weights,
    conditions: Object.fromEntries(conditions),
  });
  return { config, codec, speech };
}

/** Whether a condition is a speech tower's last layer, and whether it is its tokens. */
export const isStates = (name: string): boolean => /^(own)?speech$/i.test(name);
const isTokens = (name: string): boolean => /^(own)?speechTokens$/i.test(name);

function fromPreset(options: FlowConfigOptions, codec?: Codec): object {
  const preset = FLOW_PRESETS[options.preset];
  const usual = usualConditions({ codec: codec?.config });
  // Without tokens, states take their place.
  const inPreset = Object.keys(preset.conditions).map((name) =>
    options.speechTower === prosody.name ? name.replace('Tokens', '') : name,
  );
  const { generates = preset.generates } = options;
  const applies = (name: string): boolean =>
    generates.includes('body') || !['arms', 'gesture'].includes(name);
  const names = options.conditions ?? inPreset.filter(applies);
  const conditions = names.map((name) => {
    const found = Object.entries(usual).find(([key]) => key.toLowerCase() === name.toLowerCase());
    if (found) return found;
    throw new Error(
      name.toLowerCase() === 'gesturecodes'
        ? 'The condition "gestureCodes" needs a codec; pass --codec.'
        : `There is no condition "${name}"; choose from ${Object.keys(usual).join(', ')}, or describe your own with --config.`,
    );
  });
  const usesFace = [...generates, ...names].some((name) => /face|headRotation/i.test(name));
  const withoutTokens = names.some(isStates) ? preset.speechTower : prosody.name;
  return {
    ...preset,
    generates,
    face: usesFace ? FLOW_PRESETS.paper.face : undefined,
    speechTower: names.some(isTokens) ? FLOW_PRESETS.paper.speechTower : withoutTokens,
    conditions: Object.fromEntries(conditions),
  };
}

export async function readGestures(
  folder: string | undefined,
  config: FlowConfig,
  files: MotionFileOptions,
): Promise<FlowExample[]> {
  if (folder === undefined) return [];
  if (!('gesture' in config.conditions) || config.splices === 0) {
    throw new Error(
      '--gestures is for a model with the condition "gesture" and "splices" above 0; add them, or leave it out.',
    );
  }
  const motions = Object.values(await readMotionFolder(folder, files));
  return motions.map((motion) => gestureExample(motion, config));
}

/** A folder's motions, by their files' names in lower case. */
export async function readMotionFolder(
  folder: string,
  options?: MotionFileOptions,
): Promise<Record<string, Motion>> {
  const files = preferredMotions(await readdir(folder))
    .filter((name) => !name.startsWith('.'))
    .sort();
  if (files.length === 0) throw new Error(`${folder}: There are no motion files here.`);
  const motions = new Map<string, Motion>();
  for (const file of files) {
    const name = parse(file).name.toLowerCase();
    if (motions.has(name)) throw new Error(`${folder}: Two files are named "${name}"; rename one.`);
    motions.set(name, await readMotionFile(join(folder, file), options));
  }
  return Object.fromEntries(motions);
}

/** A person's `a.csv` or `b.csv`, with a note if its times seem to be frames or milliseconds. */
export async function annotationsOf(
  { motion: { frames, fps } }: Person,
  folder: string,
  who: 'a' | 'b',
  names: readonly string[],
): Promise<Annotations> {
  const annotations = await readAnnotations(folder, who, names);
  const { curves, gestures } = annotations;
  const ends = Object.values(curves).map((points) => points.at(-1)?.[0] ?? 0);
  const end = Math.max(...ends, gestures?.at(-1)?.end ?? 0);
  const seconds = frames / fps;
  // No error, as the conversation may be an excerpt.
  if (end > 2 * seconds + 1) {
    printNote(
      `${folder}: ${who}.csv goes on to ${end.toFixed(1)} s and the conversation ends at ${seconds.toFixed(1)} s; check that "time" is in seconds.`,
    );
  }
  return annotations;
}

/** A conversation with the curves that this model reads, from its `a.csv` and `b.csv`. */
export async function annotated(
  { a, b }: Conversation,
  folder: string,
  config: FlowConfig,
): Promise<Record<'a' | 'b', Performer>> {
  const names = curveNames(config);
  if (names.length === 0) return { a, b };
  return {
    a: { ...a, ...(await annotationsOf(a, folder, 'a', names)) },
    b: { ...b, ...(await annotationsOf(b, folder, 'b', names)) },
  };
}

/** Both people with what the tower is told of each, since each is B in a pass of their own. */
export async function introduced(
  { a, b }: Record<'a' | 'b', Performer>,
  tower: string,
  transcriptOf: (who: 'a' | 'b') => ReturnType<Transcript>,
): Promise<Record<'a' | 'b', Performer>> {
  const voices = { a: a.audio, b: b.audio };
  return {
    a: { ...a, ...(await speakerOf(tower, voices, 'a', () => transcriptOf('a'))) },
    b: { ...b, ...(await speakerOf(tower, voices, 'b', () => transcriptOf('b'))) },
  };
}
