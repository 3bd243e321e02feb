// `dyad data prepare` as a function, for the commands that need shards too.
import { readFile } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import type { DeviceKind } from '@dyad/core-tensor';
import { ALONE, shareOf, type Rank } from '@dyad/dataset';
import {
  preparedSettings,
  writeShards,
  type Pair,
  type ShardSource,
  type WrittenShards,
} from '@dyad/dataset/node';
import { flowConfigOptions, type FlowConfigOptions } from '../flow/config.js';
import { readMotionOptions, refuseUnusedMap, type MotionFlags } from '../motion-files.js';
import { readConfig, refuseOptions, withDevice } from '../options.js';
import type { PairFlags } from '../pair-options.js';
import { stampOfPair, usePair } from '../pairs.js';
import { digestOf } from '../parts.js';
import { withProgress } from '../progress.js';
import { chooseSpeech, PROSODY, refuseUnusedWeights, withChosenTower } from '../speech/speech.js';
import { dyaplexMaker, readTokeniser } from './dyaplex.js';
import { flowMaker } from './flow.js';
import { GESTURE_CODEC_FILE, GESTURES_FILE, type ShardMaker } from './maker.js';
import { chooseSides, type Sides } from './sides.js';

export interface PrepareOptions extends FlowConfigOptions, MotionFlags, PairFlags {
  out: string;
  model: 'dyaplex' | 'flow';
  heldOut?: string;
  device: DeviceKind;
  force?: boolean;
}

/** Brings `options.out` up to date with the corpus. For DyaPlex, `options.codec` adds its tokens. */
export async function prepareCorpus(
  corpus: string,
  options: PrepareOptions,
  rank: Rank = ALONE,
): Promise<WrittenShards> {
  const files = await readMotionOptions(options);

  // Before any weights are downloaded, so that a mistake in the corpus shows at once.
  const sides = await chooseSides(corpus, options);
  const { speechTower, speechWeights } = await preparedSettings(options.out);
  const keptIn = options.force ? undefined : options.out;
  const earlier =
    typeof speechTower === 'string' ? { speechTower, speechWeights, keptIn } : undefined;

  const write = async ({
    shardOf,
    settings,
    speech,
    ...maker
  }: ShardMaker): Promise<WrittenShards> => {
    const { smoothing, dropped } = sides;
    const smooth = smoothing.training === smoothing.heldOut ? smoothing.training : smoothing;
    const sources = sourcesOf(sides);
    const { up, hands, map } = files;
    const bodyModel = options.bodyModel && digestOf(await readFile(options.bodyModel));
    const plan = {
      files: { [GESTURES_FILE]: undefined, [GESTURE_CODEC_FILE]: undefined },
      ...maker,
      model: options.model,
      corpus: basename(resolve(corpus)),
      settings: { ...settings, smooth, up, hands, map, bodyModel },
      sources,
      dropped,
      async make({ pair, side }: Source) {
        // Outside of the pair, which would be dropped for a failure to load.
        await speech.load();
        return usePair(pair, { files, smoothing: smoothing[side] }, (read) => shardOf(read, pair));
      },
    };
    const written = await withProgress('Preparing', shareOf(sources, rank).length, (onProgress) =>
      writeShards(options.out, plan, { rank, force: options.force, onProgress }),
    );
    if (written.read === sources.length) refuseUnusedMap();
    return written;
  };

  if (options.model === 'flow')
    return withDevice(options.device, async (device) =>
      write(await flowMaker(options, files, device, earlier)),
    );
  const forFlow = flowConfigOptions().filter(({ long }) => long !== '--codec');
  refuseOptions(options, forFlow, 'is for a flow model; add --model flow');
  const { codec } = options;
  const config = await readConfig(options);
  const named = withChosenTower(config.tower, options);
  refuseUnusedWeights(options, [named.speechTower], 'add --speech-tower, or leave it out');
  if (codec === undefined && named.speechTower === PROSODY.name)
    return write(dyaplexMaker(config, PROSODY));
  return withDevice(options.device, async (device) => {
    const tokeniser = codec === undefined ? undefined : await readTokeniser(codec, config, device);
    const speech = await chooseSpeech(named, options, device, earlier);
    return write({ ...dyaplexMaker(config, speech), tokeniser });
  });
}

interface Source extends ShardSource {
  pair: Pair;
}

function sourcesOf(sides: Sides): Source[] {
  // A corpus given with --held-out may number its conversations as the other does.
  const taken = new Set(sides.training.map(({ name }) => name.toLowerCase()));
  return (['training', 'heldOut'] as const).flatMap((side) =>
    sides[side].map((pair) => {
      const isTaken = side === 'heldOut' && taken.has(pair.name.toLowerCase());
      const name = isTaken ? `${pair.name}.held-out` : pair.name;
      return { name, side, stamp: stampOfPair(pair), pair };
    }),
  );
}
