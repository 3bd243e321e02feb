// What `dyad train flow` and `dyad data prepare --model flow` share.
import { readdir } from 'node:fs/promises';
import { join, parse } from 'node:path';
import type { Device } from '@dyad/core-tensor';
import type { Conversation } from '@dyad/dataset';
import {
  preferredMotions,
  readAnnotations,
  readMotionFile,
  type MotionFileOptions,
} from '@dyad/dataset/node';
import {
  curveNames,
  FLOW_PRESETS,
  flowSchema,
  gestureExample,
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
import type { ConfigOptions } from '../options.js';

export interface FlowConfigOptions extends ConfigOptions {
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

export async function readFlowConfig(
  options: FlowConfigOptions,
  device: Device,
): Promise<{ config: FlowConfig; codec?: Codec }> {
  const codec =
    options.codec === undefined
      ? undefined
      : await readAs(options.codec, (bytes) => Codec.load(device, bytes));
  const complete = (config: unknown): FlowConfig =>
    parseConfig(flowSchema, { ...(config as object), codec: codec?.config });
  if (options.config) return { config: await readJson(options.config, complete), codec };

  const preset = FLOW_PRESETS[options.preset];
  const usual = usualConditions({ codec: codec?.config });
  // The command hears speech through the one tower that needs no weights, and has no tokens.
  const inPreset = Object.keys(preset.conditions).map((name) => name.replace('Tokens', ''));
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
  const config = complete({
    ...preset,
    generates,
    face: usesFace ? FLOW_PRESETS.paper.face : undefined,
    speechTower: prosody.name,
    conditions: Object.fromEntries(conditions),
  });
  return { config, codec };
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

/** A conversation with the curves that this model reads, from its `a.csv` and `b.csv`. */
export async function annotated(
  { a, b }: Conversation,
  folder: string,
  config: FlowConfig,
): Promise<Record<'a' | 'b', Performer>> {
  const names = curveNames(config);
  if (names.length === 0) return { a, b };
  return {
    a: { ...a, ...(await readAnnotations(folder, 'a', names)) },
    b: { ...b, ...(await readAnnotations(folder, 'b', names)) },
  };
}
