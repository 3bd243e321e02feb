import { basename, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Device } from '@dyad/core-tensor';
import { findTranscript, type Prepared } from '@dyad/dataset/node';
import {
  FlowModel,
  flowSchema,
  hearsSpeech,
  prepareFlowExamples,
  trainFlow,
  type FlowConfig,
  type FlowCorpus,
} from '@dyad/flow-dit';
import { Codec, parseConfig } from '@dyad/rvq-vae';
import { prosody, type SpeechTower } from '@dyad/speech';
import { Option, type Command } from 'commander';
import { checkpointPath } from '../animator.js';
import { readSplit } from '../corpus.js';
import { readAs, readJson } from '../errors.js';
import {
  annotated,
  flowConfigOptions,
  introduced,
  readFlowConfig,
  readGestures,
  type FlowConfigOptions,
} from '../flow/config.js';
import { configOption, presetOption, refuseOptions, withDevice } from '../options.js';
import { refuseToReplaceInputs } from '../outputs.js';
import { otherWeightsOption, speechOptions, type SpeechFlags } from '../speech/options.js';
import { refuseUnusedWeights, trainedSpeech } from '../speech/speech.js';
import { FIXED_BY_PREPARE, Run, type Folders } from '../training-run.js';
import { addMemoryOptions, addRunOptions, type RunOptions } from '../training/options.js';
import { storedExamples, storedGestures, withStoredThresholds } from '../training/stored.js';

interface FlowOptions extends RunOptions, FlowConfigOptions {
  from?: string;
  weights?: string;
}

/** Unless they are prepared, the tracks are held in memory: 42 hours of them at the starter's size. */
const MAX_TRACK_BYTES = 6e9;

export function addFlowTrainer(train: Command): void {
  const flow = addRunOptions(train.command('flow').description('train a flow-matching model'), 16)
    .addOption(presetOption())
    .addOption(configOption());
  addMemoryOptions(flow);
  for (const option of [...flowConfigOptions(), ...speechOptions(), otherWeightsOption()])
    flow.addOption(option);
  flow
    .addOption(
      new Option('--from <file>', 'a checkpoint to fine-tune, or "flow" for the starter').conflicts(
        ['preset', 'config', 'generates', 'conditions', 'codec', 'speechTower'],
      ),
    )
    .option('--weights <json>', "each conversation's weight in the loss, by name")
    .action(runFlow);
}

async function runFlow(corpus: string, options: FlowOptions, command: Command): Promise<void> {
  const from = options.from && checkpointPath(options.from);
  refuseToReplaceInputs([options.out], [from, options.codec, options.config, options.weights]);
  // Weights pull a model away from the corpus as it is, which the held-out loss would count against it.
  const { keep = options.weights ? 'last' : 'best' } = options;
  const run = await Run.open('flow', corpus, { ...options, keep });
  const { source } = run;
  if (!('split' in source)) {
    const preset = command.getOptionValueSource('preset') === 'default' ? [] : [presetOption()];
    refuseOptions(options, [...preset, configOption(), ...flowConfigOptions()], FIXED_BY_PREPARE);
  }
  if (!from || !('split' in source))
    refuseOptions(options, [otherWeightsOption()], 'is for --from on conversation folders');
  const names =
    'split' in source
      ? source.split.training.map((folder) => basename(resolve(folder)))
      : source.training.map(({ name }) => name);
  const weights = await readWeights(options.weights, new Set(names));
  await withDevice(options.device, async (device) => {
    const earlier = from ? await readAs(from, (bytes) => FlowModel.load(device, bytes)) : undefined;
    const { config, ...examples } =
      'split' in source
        ? await readExamples(
            run,
            source,
            earlier ? await fineTuning(earlier, options) : await startAnew(options, device),
            options,
            weights,
          )
        : await openExamples(source, device, earlier, weights);
    run.dependOn('model to fine-tune', await earlier?.saveState());
    run.dependOn('set of weights', [...weights].sort());
    run.dependOn('set of gestures', examples.gestures);
    await run.train((settings) => trainFlow(device, earlier ?? config, examples, settings));
  });
}

type Configured = FlowCorpus & { config: FlowConfig };

type Start = Pick<Configured, 'config' | 'codec'> & { tower: SpeechTower };

async function startAnew(options: FlowOptions, device: Device): Promise<Start> {
  const { speech, ...start } = await readFlowConfig(options, device);
  return { ...start, tower: await speech.load() };
}

async function fineTuning(
  { config, codec, device }: FlowModel,
  flags: SpeechFlags,
): Promise<Start> {
  const named = hearsSpeech(config) ? config : { speechTower: prosody.name };
  refuseUnusedWeights(flags, [named.speechTower], 'leave it out');
  return { config, codec, tower: await trainedSpeech(named, flags, device) };
}

async function readExamples(
  run: Run,
  { split, files }: Folders,
  { config, codec, tower }: Start,
  options: FlowOptions,
  weights: Map<string, number>,
): Promise<Configured> {
  const gestures = await readGestures(options.gestures, config, files);
  let bytes = 0;
  const sides = await readSplit(split, files, async (conversation, side, folder) => {
    const people = await introduced(
      await annotated(conversation, folder, config),
      tower.name,
      (who) => findTranscript(folder, who),
    );
    run.dependOn('corpus', [side, people]);
    const examples = await prepareFlowExamples(people, config, { codec, speech: tower });
    const tracks = new Set(examples.flatMap((example) => Object.values(example.tracks)));
    for (const { values } of tracks) bytes += values.byteLength;
    if (bytes > MAX_TRACK_BYTES) {
      throw new Error(
        `The corpus passes ${MAX_TRACK_BYTES / 1e9} GB of features here; train on what dyad data prepare makes of it.`,
      );
    }
    const weight = side === 'training' ? weights.get(conversation.name) : undefined;
    return examples.map((example) => ({ ...example, weight }));
  });
  return {
    config,
    training: sides.training.flat(),
    heldOut: sides.heldOut.flat(),
    gestures,
    codec,
  };
}

async function openExamples(
  prepared: Prepared,
  device: Device,
  earlier: FlowModel | undefined,
  weights: Map<string, number>,
): Promise<Configured> {
  const config = withStoredThresholds(parseConfig(flowSchema, prepared.config), prepared);
  const codec =
    config.codec &&
    (await readAs(join(prepared.folder, 'gesture-codec.safetensors'), (bytes) =>
      Codec.load(device, bytes),
    ));
  if (earlier) {
    const needed = { ...trackSettings(earlier.config), codec: await earlier.codec?.saveState() };
    const held: Record<string, unknown> = {
      ...trackSettings(config),
      codec: await codec?.saveState(),
    };
    const other = Object.entries(needed).find(
      ([name, value]) => !isDeepStrictEqual(value, held[name]),
    );
    if (other) {
      throw new Error(
        `${prepared.folder}: It differs in "${other[0]}" from the model to fine-tune; prepare the corpus with that model's configuration.`,
      );
    }
  }
  return {
    config,
    ...storedExamples(prepared, weights),
    gestures: await storedGestures(prepared),
    codec,
  };
}

/** What decides the tracks in a shard. */
function trackSettings({
  generates,
  face,
  fps,
  speechTower,
  speechWeights,
  dynamism,
  conditions,
}: FlowConfig): object {
  const widths = Object.entries(conditions).map(([name, { width }]) => [name, width] as const);
  return {
    generates,
    face,
    fps,
    speechTower,
    speechWeights: speechWeights?.files,
    dynamism,
    conditions: new Map(widths),
  };
}

async function readWeights(
  path: string | undefined,
  names: Set<string>,
): Promise<Map<string, number>> {
  if (path === undefined) return new Map();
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
