import { isDeepStrictEqual } from 'node:util';
import type { Split } from '@dyad/dataset';
import { findTranscript, type Prepared } from '@dyad/dataset/node';
import {
  DECODINGS,
  dyaplexSchema,
  layersHeard,
  prepareExample,
  tokenise,
  TokenLayout,
  trainDyaPlex,
  type Decoding,
  type DyaPlexConfig,
  type Passage,
} from '@dyad/dyaplex';
import {
  Codec,
  featureWidth,
  FeatureWriter,
  parseConfig,
  trainCodec,
  type CodecConfig,
  type Features,
} from '@dyad/rvq-vae';
import { toOwnFrame } from '@dyad/smplx';
import { FRAME_SAMPLES } from '@dyad/speech';
import { Command, Option } from 'commander';
import { readSplit } from '../corpus.js';
import { readAs } from '../errors.js';
import {
  configOption,
  parseCount,
  presetOption,
  readConfig,
  withDevice,
  type ConfigOptions,
} from '../options.js';
import { refuseToReplaceInputs } from '../outputs.js';
import { speechOptions, type SpeechFlags } from '../speech/options.js';
import {
  chooseSpeech,
  hearing,
  readWeights,
  speakerOf,
  withChosenTower,
} from '../speech/speech.js';
import { Run, type Folders } from '../training-run.js';
import { addMemoryOptions, addRunOptions, type RunOptions } from '../training/options.js';
import { storedFeatures, storedPassages } from '../training/stored.js';
import { addAdapterTrainer } from './train-adapter.js';
import { addFlowTrainer } from './train-flow.js';
import { plotCommand } from './train-plot.js';

interface Options extends RunOptions, ConfigOptions {
  frames?: number;
}

export const ABLATIONS = {
  'self-attention': 'selfAttention',
  partner: 'partner',
  'cross-attention': 'crossAttention',
  'cross-rope': 'crossRope',
} as const;

interface TowerOptions extends Options, SpeechFlags {
  codec: string;
  decoding?: Decoding;
  without?: keyof typeof ABLATIONS;
}

/** Unless it is prepared, the codec trains on motion held in memory, at 240 MB an hour. */
const MAX_CODEC_HOURS = 24;
/** And the tower on speech states held in memory: 15 minutes of all of PersonaPlex's. */
const MAX_STATE_BYTES = 6e9;
/** A crop outlasts the motion window by this many frames, so that the window is seen to slide. */
const FRAMES_PAST_WINDOW = 10;

export function trainCommand(): Command {
  const train = new Command('train').description('train a model on a corpus');
  addShared(train.command('codec').description('train the motion codec'), 32).action(runCodec);
  const tower = addShared(
    train.command('dyaplex').description('train the motion tower on a codec'),
    8,
  )
    .requiredOption('--codec <file>', 'the checkpoint that `dyad train codec` wrote')
    .addOption(
      new Option(
        '--decoding <kind>',
        'a step of the tower for each code, or for each turn',
      ).choices(DECODINGS),
    )
    .addOption(new Option('--without <part>', 'an ablation').choices(Object.keys(ABLATIONS)))
    .action(runTower);
  for (const option of speechOptions()) tower.addOption(option);
  addFlowTrainer(train);
  addAdapterTrainer(train);
  return train.addCommand(plotCommand());
}

function addShared(command: Command, batch: number): Command {
  return addMemoryOptions(addRunOptions(command, batch))
    .addOption(presetOption())
    .addOption(configOption())
    .option('--frames <n>', 'the length of a crop, in steps of 80 ms', parseCount);
}

/** A prepared folder brings its configuration, but any other that fits its shards may be asked for. */
async function configFor(
  { source }: Run,
  options: Options,
  command: Command,
): Promise<DyaPlexConfig> {
  if ('split' in source) return readConfig(options);
  const own = parseConfig(dyaplexSchema, source.config);
  if (!options.config && command.getOptionValueSource('preset') === 'default') return own;
  const asked = await readConfig(options);
  const [held, needed] = [own, asked].map(({ codec }) => featureWidth(codec));
  if (held === needed) return asked;
  throw new Error(
    `${source.folder}: It holds ${held} motion features, and this configuration needs ${needed}; prepare the corpus with it.`,
  );
}

/** A preset gives only sizes here. The shards say which speech tower it is, and with which weights. */
function withStoredSpeech(
  asked: DyaPlexConfig,
  { folder, config }: Prepared,
  options: Options,
): DyaPlexConfig {
  const { tower: own } = parseConfig(dyaplexSchema, config);
  const weights = readWeights(own.speechWeights);
  const refusal = (held: string, needed: string | number): Error =>
    new Error(
      `${folder}: It holds ${held}, and this configuration needs ${needed}; prepare the corpus with it.`,
    );
  if (options.config && asked.tower.speechTower !== own.speechTower)
    throw refusal(`the states of "${own.speechTower}"`, `those of "${asked.tower.speechTower}"`);
  if (weights && own.blocks < layersHeard(asked.tower, weights))
    throw refusal(
      `${own.blocks} of ${own.speechTower}'s layers`,
      layersHeard(asked.tower, weights),
    );
  return hearing(asked, { name: own.speechTower, width: own.speechWidth, weights });
}

async function runCodec(corpus: string, options: Options, command: Command): Promise<void> {
  const run = await Run.open('codec', corpus, options);
  const { codec: config } = await configFor(run, options, command);
  await withDevice(options.device, async (device) => {
    const { source } = run;
    const clips =
      'split' in source ? await readFeatures(run, source, config) : storedFeatures(source);
    const { frames = 20 } = options;
    await run.train((settings) => trainCodec(device, config, clips, { ...settings, frames }));
  });
}

async function readFeatures(
  run: Run,
  { split, files }: Folders,
  config: CodecConfig,
): Promise<Split<Features>> {
  let hours = 0;
  const { training, heldOut } = await readSplit(split, files, ({ a, b }, side) => {
    if ((hours += a.motion.frames / a.motion.fps / 3600) > MAX_CODEC_HOURS) {
      throw new Error(
        `The corpus passes ${MAX_CODEC_HOURS} hours here; train on what dyad data prepare makes of it.`,
      );
    }
    run.dependOn('corpus', [side, a.motion, b.motion]);
    return [a, b].map(({ motion }) => new FeatureWriter(config).write(toOwnFrame(motion)));
  });
  return { training: training.flat(), heldOut: heldOut.flat() };
}

async function runTower(corpus: string, options: TowerOptions, command: Command): Promise<void> {
  refuseToReplaceInputs([options.out], [options.codec]);
  const run = await Run.open('dyaplex', corpus, options);
  const chosen = await configFor(run, options, command);
  await withDevice(options.device, async (device) => {
    const { codec, file } = await readAs(options.codec, (file) => ({
      codec: Codec.load(device, file),
      file,
    }));
    // The tower's windows and fixed parts are counted in the codec's tokens.
    if (!isDeepStrictEqual(codec.config.parts, chosen.codec.parts)) {
      throw new Error(
        `${options.codec}: The codec has other parts than this configuration; pass the --preset or --config that it was trained with.`,
      );
    }
    run.dependOn('codec', await codec.saveState());
    const sizes = { codec: codec.config, tower: { ...chosen.tower } };
    if (options.decoding) sizes.tower.decoding = options.decoding;
    if (options.without) sizes.tower[ABLATIONS[options.without]] = false;
    const { source } = run;
    const { config, passages } =
      'split' in source
        ? await readPassages(run, source, sizes, codec, options)
        : {
            config: withStoredSpeech(sizes, source, options),
            passages: await storedPassages(source, codec, file),
          };
    const { tower } = config;
    const windowFrames = Math.ceil(tower.motionWindow / new TokenLayout(config).stepLength);
    const { frames = windowFrames + FRAMES_PAST_WINDOW } = options;
    await run.train((settings) => trainDyaPlex(codec, tower, passages, { ...settings, frames }));
  });
}

async function readPassages(
  run: Run,
  { split, files }: Folders,
  sizes: DyaPlexConfig,
  codec: Codec,
  flags: SpeechFlags,
): Promise<{ config: DyaPlexConfig; passages: Split<Passage> }> {
  const speech = await chooseSpeech(withChosenTower(sizes.tower, flags), flags, codec.device);
  const config = hearing(sizes, speech);
  const stepBytes = 4 * layersHeard(config.tower, speech) * speech.width;
  let bytes = 0;
  const passages = await readSplit(split, files, async ({ a, b }, side, folder) => {
    if ((bytes += (stepBytes * b.audio.length) / FRAME_SAMPLES) > MAX_STATE_BYTES) {
      throw new Error(
        `The corpus passes ${MAX_STATE_BYTES / 1e9} GB of speech states here; train on what dyad data prepare makes of it.`,
      );
    }
    const voices = { a: a.audio, b: b.audio };
    const speaker = await speakerOf(speech.name, voices, 'b', () => findTranscript(folder, 'b'));
    run.dependOn('corpus', [side, a, b, ...(speaker.words ?? [])]);
    return tokenise(await prepareExample({ a, b }, config, await speech.load(), speaker), codec);
  });
  return { config, passages };
}
