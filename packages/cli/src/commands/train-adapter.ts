import { findTranscript, readAnnotations } from '@dyad/dataset/node';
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
import { annotationsOf, introduced, parseNames } from '../flow/config.js';
import { parsePositive, withDevice } from '../options.js';
import { speechOptions, type SpeechFlags } from '../speech/options.js';
import { chooseSpeech, withChosenTower } from '../speech/speech.js';
import { Run, type Folders } from '../training-run.js';
import { addRunOptions, type RunOptions } from '../training/options.js';

interface AdapterOptions extends RunOptions, SpeechFlags {
  predicts: string[];
  rate: number;
}

const CODEBOOKS = ['arousal', 'valence', 'gestures'];

export function addAdapterTrainer(train: Command): void {
  const adapter = addRunOptions(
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
  for (const option of speechOptions()) adapter.addOption(option);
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
  // Checked with prosody's sizes before any weights are downloaded.
  const sizes = parseConfig(adapterSchema, {
    speechTower: prosody.name,
    speechWidth: prosody.width,
    rate,
    hidden: [256, 256],
    ...Object.fromEntries(
      predicts.map((name) => [name, name === 'gestures' ? [...names].sort() : EMOTION_BUCKETS]),
    ),
  });
  await withDevice(options.device, async (device) => {
    const speech = await chooseSpeech(withChosenTower(sizes, options), options, device);
    const { name: speechTower, width: speechWidth, weights: speechWeights } = speech;
    const config = { ...sizes, speechTower, speechWidth, speechWeights };
    const sides = await readSplit(split, files, async ({ a, b }, side, folder) => {
      const notes = {
        a: await annotationsOf(a, folder, 'a', predicts),
        b: await annotationsOf(b, folder, 'b', predicts),
      };
      const people = await introduced(
        { a: { ...a, ...notes.a }, b: { ...b, ...notes.b } },
        speechTower,
        (who) => findTranscript(folder, who),
      );
      const words = [people.a, people.b].flatMap((person) => person.words ?? []);
      run.dependOn('corpus', [side, a.audio, b.audio, notes, ...words]);
      return prepareAdapterExamples(people, config, await speech.load());
    });
    const examples = { training: sides.training.flat(), heldOut: sides.heldOut.flat() };
    await run.train((settings) => trainAdapter(device, config, examples, settings));
  });
}
