import { basename, resolve } from 'node:path';
import { readAnnotations } from '@dyad/dataset/node';
import {
  adapterSchema,
  EMOTION_BUCKETS,
  FlowModel,
  prepareAdapterExamples,
  prepareFlowExamples,
  trainAdapter,
  trainFlow,
} from '@dyad/flow-dit';
import { parseConfig } from '@dyad/rvq-vae';
import { prosody } from '@dyad/speech';
import { Option, type Command } from 'commander';
import { checkpointPath } from '../animator.js';
import { readSplit } from '../corpus.js';
import { readAs, readJson } from '../errors.js';
import {
  annotated,
  flowConfigOptions,
  parseNames,
  readFlowConfig,
  readGestures,
  type FlowConfigOptions,
} from '../flow/config.js';
import { configOption, parsePositive, presetOption, withDevice } from '../options.js';
import { refuseToReplaceInputs } from '../outputs.js';
import { addRunOptions, Run, type RunOptions } from '../training-run.js';

interface FlowOptions extends RunOptions, FlowConfigOptions {
  from?: string;
  weights?: string;
}

interface AdapterOptions extends RunOptions {
  predicts: string[];
  rate: number;
}

/** The tracks are held in memory: 42 hours of them at the starter's size. */
const MAX_TRACK_BYTES = 6e9;
const CODEBOOKS = ['arousal', 'valence', 'gestures'];

export function addFlowTrainers(train: Command): void {
  const flow = addRunOptions(train.command('flow').description('train a flow-matching model'), 16)
    .addOption(presetOption())
    .addOption(configOption());
  for (const option of flowConfigOptions()) flow.addOption(option);
  flow
    .addOption(
      new Option('--from <file>', 'a checkpoint to fine-tune, or "flow" for the starter').conflicts(
        ['preset', 'config', 'generates', 'conditions', 'codec'],
      ),
    )
    .option('--weights <json>', "each conversation's weight in the loss, by name")
    .action(runFlow);

  addRunOptions(
    train
      .command('adapter')
      .description('train an adapter from speech to emotion and gesture codes'),
    256,
  )
    .requiredOption('--predicts <list>', `any of ${CODEBOOKS.join(', ')}`, (text) =>
      parseNames(text.toLowerCase()),
    )
    .option('--rate <n>', 'codes a second', parsePositive, 2)
    .action(runAdapter);
}

async function runFlow(corpus: string, options: FlowOptions): Promise<void> {
  const from = options.from && checkpointPath(options.from);
  refuseToReplaceInputs([options.out], [from, options.codec, options.config, options.weights]);
  const run = await Run.open('flow', corpus, options);
  const weights = await readWeights(options.weights, run.split.training);
  await withDevice(options.device, async (device) => {
    const earlier = from ? await readAs(from, (bytes) => FlowModel.load(device, bytes)) : undefined;
    const { config, codec } = earlier ?? (await readFlowConfig(options, device));
    const gestures = await readGestures(options.gestures, config, run.files);
    let bytes = 0;
    const sides = await readSplit(run.split, run.files, async (conversation, side, folder) => {
      const people = await annotated(conversation, folder, config);
      const examples = await prepareFlowExamples(people, config, { codec });
      const tracks = new Set(examples.flatMap((example) => Object.values(example.tracks)));
      for (const { values } of tracks) bytes += values.byteLength;
      if (bytes > MAX_TRACK_BYTES) {
        throw new Error(
          `The corpus passes ${MAX_TRACK_BYTES / 1e9} GB of features here; train on a part of it.`,
        );
      }
      const weight = side === 'training' ? weights.get(conversation.name) : undefined;
      return examples.map((example) => ({ ...example, weight }));
    });
    const examples = {
      training: sides.training.flat(),
      heldOut: sides.heldOut.flat(),
      gestures,
      codec,
    };
    await run.train((settings) => trainFlow(device, earlier ?? config, examples, settings));
  });
}

async function readWeights(
  path: string | undefined,
  folders: string[],
): Promise<Map<string, number>> {
  if (path === undefined) return new Map();
  const names = new Set(folders.map((folder) => basename(resolve(folder))));
  return readJson(path, (json) => {
    const entries = json?.constructor === Object ? Object.entries(json) : [];
    if (
      entries.length === 0 ||
      !entries.every(([, weight]) => typeof weight === 'number' && weight >= 0)
    ) {
      throw new Error('Give each conversation\'s weight, 0 or more, like { "0001": 2.5 }.');
    }
    const stray = entries.find(([name]) => !names.has(name));
    if (stray)
      throw new Error(`No training conversation is named "${stray[0]}"; it may be held out.`);
    return new Map<string, number>(entries);
  });
}

async function runAdapter(corpus: string, options: AdapterOptions): Promise<void> {
  const { predicts, rate } = options;
  const stray = predicts.find((name) => !CODEBOOKS.includes(name));
  if (stray)
    throw new Error(`An adapter cannot predict "${stray}"; choose from ${CODEBOOKS.join(', ')}.`);
  const run = await Run.open('adapter', corpus, options);
  const names = new Set<string>();
  for (const folder of predicts.includes('gestures') ? run.split.training : []) {
    for (const who of ['a', 'b'] as const) {
      for (const { name } of (await readAnnotations(folder, who, [])).gestures ?? [])
        names.add(name);
    }
  }
  if (predicts.includes('gestures') && names.size === 0) {
    throw new Error(
      `${corpus}: No a.csv or b.csv names a gesture; add a column "gesture", or leave gestures out.`,
    );
  }
  const config = parseConfig(adapterSchema, {
    speechTower: prosody.name,
    speechWidth: prosody.width,
    rate,
    hidden: [256, 256],
    ...Object.fromEntries(
      predicts.map((name) => [name, name === 'gestures' ? [...names].sort() : EMOTION_BUCKETS]),
    ),
  });
  await withDevice(options.device, async (device) => {
    const sides = await readSplit(run.split, run.files, async ({ a, b }, _side, folder) => {
      const notes = {
        a: await readAnnotations(folder, 'a', predicts),
        b: await readAnnotations(folder, 'b', predicts),
      };
      return prepareAdapterExamples({ a: { ...a, ...notes.a }, b: { ...b, ...notes.b } }, config);
    });
    const examples = { training: sides.training.flat(), heldOut: sides.heldOut.flat() };
    await run.train((settings) => trainAdapter(device, config, examples, settings));
  });
}
