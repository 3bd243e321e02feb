import { readAnnotations } from '@dyad/dataset/node';
import {
  adapterSchema,
  EMOTION_BUCKETS,
  prepareAdapterExamples,
  trainAdapter,
} from '@dyad/flow-dit';
import { parseConfig } from '@dyad/rvq-vae';
import { prosody } from '@dyad/speech';
import type { Command } from 'commander';
import { readSplit } from '../corpus.js';
import { parseNames } from '../flow/config.js';
import { parsePositive, withDevice } from '../options.js';
import { Run, type Folders } from '../training-run.js';
import { addRunOptions, type RunOptions } from '../training/options.js';

interface AdapterOptions extends RunOptions {
  predicts: string[];
  rate: number;
}

const CODEBOOKS = ['arousal', 'valence', 'gestures'];

export function addAdapterTrainer(train: Command): void {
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

async function runAdapter(corpus: string, options: AdapterOptions): Promise<void> {
  const { predicts, rate } = options;
  const stray = predicts.find((name) => !CODEBOOKS.includes(name));
  if (stray)
    throw new Error(`An adapter cannot predict "${stray}"; choose from ${CODEBOOKS.join(', ')}.`);
  const run = await Run.open('adapter', corpus, options);
  // `Run` refuses shards for an adapter.
  const { split, files } = run.source as Folders;
  const names = new Set<string>();
  for (const folder of predicts.includes('gestures') ? split.training : []) {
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
    const sides = await readSplit(split, files, async ({ a, b }, side, folder) => {
      const notes = {
        a: await readAnnotations(folder, 'a', predicts),
        b: await readAnnotations(folder, 'b', predicts),
      };
      run.dependOn('corpus', [side, a.audio, b.audio, notes]);
      return prepareAdapterExamples({ a: { ...a, ...notes.a }, b: { ...b, ...notes.b } }, config);
    });
    const examples = { training: sides.training.flat(), heldOut: sides.heldOut.flat() };
    await run.train((settings) => trainAdapter(device, config, examples, settings));
  });
}
