import { isDeepStrictEqual } from 'node:util';
import { prepareExample, tokenise, TokenLayout, trainDyaPlex } from '@dyad/dyaplex';
import { Codec, FeatureWriter, trainCodec } from '@dyad/rvq-vae';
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
import { addRunOptions, Run, type RunOptions } from '../training-run.js';
import { addFlowTrainers } from './train-flow.js';

interface Options extends RunOptions, ConfigOptions {
  frames?: number;
}

const ABLATIONS = {
  'self-attention': 'selfAttention',
  partner: 'partner',
  'cross-attention': 'crossAttention',
  'cross-rope': 'crossRope',
} as const;

interface TowerOptions extends Options {
  codec: string;
  without?: keyof typeof ABLATIONS;
}

/** The codec trains on motion held in memory, at 240 MB an hour. */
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
  addFlowTrainers(train);
  return train;
}

function addShared(command: Command, batch: number): Command {
  return addRunOptions(command, batch)
    .addOption(presetOption())
    .addOption(configOption())
    .option('--frames <n>', 'the length of a crop, in steps of 80 ms', parseCount);
}

async function runCodec(corpus: string, options: Options): Promise<void> {
  const { codec: config } = await readConfig(options);
  const run = await Run.open('codec', corpus, options);
  await withDevice(options.device, async (device) => {
    let hours = 0;
    const { training, heldOut } = await readSplit(run.split, run.files, ({ a, b }) => {
      if ((hours += a.motion.frames / a.motion.fps / 3600) > MAX_CODEC_HOURS) {
        throw new Error(
          `The corpus passes ${MAX_CODEC_HOURS} hours here; train the codec on a part of it.`,
        );
      }
      return [a, b].map(({ motion }) => new FeatureWriter(config).write(toOwnFrame(motion)));
    });
    const clips = { training: training.flat(), heldOut: heldOut.flat() };
    const { frames = 20 } = options;
    await run.train((settings) => trainCodec(device, config, clips, { ...settings, frames }));
  });
}

async function runTower(corpus: string, options: TowerOptions): Promise<void> {
  const chosen = await readConfig(options);
  const tower = { ...chosen.tower };
  if (options.without) tower[ABLATIONS[options.without]] = false;
  refuseToReplaceInputs([options.out], [options.codec]);
  const run = await Run.open('dyaplex', corpus, options);
  await withDevice(options.device, async (device) => {
    const codec = await readAs(options.codec, (bytes) => Codec.load(device, bytes));
    // The tower's windows and fixed parts are counted in the codec's tokens.
    if (!isDeepStrictEqual(codec.config.parts, chosen.codec.parts)) {
      throw new Error(
        `${options.codec}: The codec has other parts than this configuration; pass the --preset or --config that it was trained with.`,
      );
    }
    const config = { codec: codec.config, tower };
    const passages = await readSplit(run.split, run.files, async (conversation) =>
      tokenise(await prepareExample(conversation, config), codec),
    );
    const windowFrames = Math.ceil(tower.motionWindow / new TokenLayout(config).stepLength);
    const { frames = windowFrames + FRAMES_PAST_WINDOW } = options;
    await run.train((settings) => trainDyaPlex(codec, tower, passages, { ...settings, frames }));
  });
}
