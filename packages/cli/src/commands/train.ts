import { isDeepStrictEqual } from 'node:util';
import type { Split } from '@dyad/dataset';
import {
  dyaplexSchema,
  prepareExample,
  tokenise,
  TokenLayout,
  trainDyaPlex,
  type DyaPlexConfig,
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

interface TowerOptions extends Options {
  codec: string;
  without?: keyof typeof ABLATIONS;
}

/** Unless it is prepared, the codec trains on motion held in memory, at 240 MB an hour. */
const MAX_CODEC_HOURS = 24;
/** A crop outlasts the motion window by this many frames, so that the window is seen to slide. */
const FRAMES_PAST_WINDOW = 10;

export function trainCommand(): Command {
  const train = new Command('train').description('train a model on a corpus');
  addShared(train.command('codec').description('train the motion codec'), 32).action(runCodec);
  addShared(train.command('dyaplex').description('train the motion tower on a codec'), 8)
    .requiredOption('--codec <file>', 'the checkpoint that `dyad train codec` wrote')
    .addOption(new Option('--without <part>', 'an ablation').choices(Object.keys(ABLATIONS)))
    .action(runTower);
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
  const [held, needed] = [own, asked].map(
    ({ codec, tower }) =>
      `${featureWidth(codec)} motion features and ${tower.speechWidth} of "${tower.speechTower}"`,
  );
  if (held === needed) return asked;
  throw new Error(
    `${source.folder}: It holds ${held}, and this configuration needs ${needed}; prepare the corpus with it.`,
  );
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
  const tower = { ...chosen.tower };
  if (options.without) tower[ABLATIONS[options.without]] = false;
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
    const config = { codec: codec.config, tower };
    const { source } = run;
    const passages =
      'split' in source
        ? await readSplit(source.split, source.files, async ({ a, b }, side) => {
            run.dependOn('corpus', [side, a, b]);
            return tokenise(await prepareExample({ a, b }, config), codec);
          })
        : await storedPassages(source, codec, file);
    const windowFrames = Math.ceil(tower.motionWindow / new TokenLayout(config).stepLength);
    const { frames = windowFrames + FRAMES_PAST_WINDOW } = options;
    await run.train((settings) => trainDyaPlex(codec, tower, passages, { ...settings, frames }));
  });
}
