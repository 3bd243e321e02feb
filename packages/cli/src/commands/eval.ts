import { writeFile } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { rankFrom } from '@dyad/dataset';
import type { Matches } from '@dyad/dataset/node';
import {
  BEAT_PRESETS,
  formatResults,
  FORMATS,
  renderReport,
  type Format,
  type Results,
} from '@dyad/metrics';
import { Command, Option } from 'commander';
import { bodyModelOption, readRestJoints } from '../body-model.js';
import {
  addMotionFileOptions,
  readMotionOptions,
  refuseUnusedMap,
  type MotionFlags,
} from '../motion-files.js';
import {
  forceOption,
  jsonOption,
  numberParser,
  parseCount,
  parseFps,
  secondsOption,
  seedOption,
} from '../options.js';
import { refuseToReplace, writeTogether } from '../outputs.js';
import { addPairOptions, type PairFlags } from '../pair-options.js';
import { describeDropped } from '../pairs.js';
import { noteRankDone } from '../parts.js';
import { findJobs } from '../scoring/jobs.js';
import { scoreInRanks } from '../scoring/ranks.js';
import type { Reading, Scored, Scoring } from '../scoring/shard.js';
import { scoreInThreads } from '../scoring/threads.js';

interface Options extends Scoring, MotionFlags, PairFlags {
  shuffled?: string[];
  threads?: number;
  format: Format;
  json?: boolean;
  report?: string;
  force?: boolean;
}

const parseResamples = numberParser(
  '0, or a whole number from 2 to 2000',
  (n) => Number.isInteger(n) && n >= 0 && n !== 1 && n <= 2000,
);

export function evalCommand(): Command {
  const another = (folder: string, before: string[] = []): string[] => [...before, folder];
  const command = new Command('eval')
    .description("score generated motion against the real thing, as in DyaPlex's Table 2")
    .usage('[options] <generated>... <reference>')
    .argument(
      '<folders...>',
      'corpora or flat folders of motions: a row for each, then the real one, which may be Seamless',
    )
    .option(
      '--shuffled <dir>',
      'made with --partner shuffled, for Δ-User; once for each generated folder',
      another,
    )
    .addOption(
      secondsOption('score only the start of each clip; the paper takes 20 (default: all)'),
    )
    .option('--fps <n>', 'the frame rate to score at', parseFps, 25)
    .addOption(
      new Option('--beats <preset>', "BeatAlign's settings")
        .choices(Object.keys(BEAT_PRESETS))
        .default('dyaplex'),
    )
    .addOption(bodyModelOption())
    .option('--resamples <n>', 'behind the intervals; 0 for none', parseResamples, 100)
    .addOption(seedOption())
    .option('--threads <n>', 'how many to score on (default: one a core, up to 4)', parseCount)
    .addOption(
      new Option('--format <name>', 'how to print the results').choices(FORMATS).default('table'),
    )
    .addOption(jsonOption().conflicts('format'))
    .option('--report <html>', 'also write a page with histograms and timelines')
    .addOption(forceOption())
    .action(run);
  return addMotionFileOptions(addPairOptions(command));
}

async function run(folders: string[], options: Options): Promise<void> {
  const { shuffled = [], report } = options;
  const [generated, reference] = [folders.slice(0, -1), folders[folders.length - 1]];
  if (generated.length === 0)
    throw new Error('Give the generated folder, then the reference folder.');
  if (shuffled.length > 0 && shuffled.length !== generated.length) {
    throw new Error(
      `There are ${generated.length} generated folders and ${shuffled.length} shuffled; give --shuffled once for each, in the same order.`,
    );
  }
  if (report !== undefined && !/\.html?$/i.test(report)) {
    throw new Error(`${report}: The report is a web page; end its name with .html.`);
  }
  if (report && !options.force)
    refuseToReplace([report], 'pass --force to replace it, or choose another name');
  const rank = rankFrom(process.env);
  const { unmatched, stamps, ...found } = await findJobs(
    reference,
    [...generated, ...shuffled],
    options,
  );
  const { seconds, fps, beats, resamples, seed, threads } = options;
  const whole = {
    ...found,
    names: rowNames(generated),
    scoring: { seconds, fps, beats, resamples, seed },
    reading: await readingFor(options),
  };
  let merged: Scored | undefined;
  if (rank.worldSize > 1) {
    merged = await scoreInRanks(whole, { rank, folder: generated[0], stamps, threads });
    if (!merged) return noteRankDone(rank);
  }

  const score = async (): Promise<Results> => {
    const { evaluation, dropped } = merged ?? (await scoreInThreads(whole, threads));
    refuseUnusedMap();
    if (dropped.length === whole.jobs.length)
      throw new Error(`No pair can be scored. ${describeDropped(dropped)[0]}`);
    const results = evaluation.results();
    const span = Number.isFinite(seconds) ? `the first ${seconds} s of each clip` : 'whole clips';
    results.parameters.inputs = { generated, shuffled, reference, span };
    if (found.corpus?.smoothing)
      results.parameters.inputs.smoothing = `the reference, by Savitzky-Golay over ${found.corpus.smoothing} s`;
    results.warnings.push(
      ...describeUnmatched(unmatched),
      ...dropped.map(({ name, reason }) => `Not scored: ${name}. ${reason}`),
    );
    return results;
  };
  // The report's place is made first, so that a mistake in it shows before the long work.
  const results = report
    ? await writeTogether(dirname(report), [basename(report)], async (staged) => {
        const scored = await score();
        await writeFile(staged(basename(report)), renderReport(scored));
        return scored;
      })
    : await score();
  console.log(formatResults(results, options.json ? 'json' : options.format));
  if (report) console.error(`Wrote ${report}.`);
}

async function readingFor({ bodyModel, ...flags }: MotionFlags): Promise<Reading> {
  const { up, map } = await readMotionOptions(flags);
  if (bodyModel === undefined) return { up, map };
  return { up, map, body: { name: basename(bodyModel), rest: await readRestJoints(bodyModel) } };
}

/** Folders' own names, or their paths if those would not tell all rows apart. */
function rowNames(folders: string[]): string[] {
  const real = ['GT', 'GT (Random)'];
  const names = folders.map((folder) => basename(resolve(folder)));
  if (new Set([...real, ...names]).size === real.length + names.length) return names;
  return folders.map((folder) => (real.includes(folder) ? `./${folder}` : folder));
}

function describeUnmatched(unmatched: Matches['unmatched']): string[] {
  const groups = new Map<string, string[]>();
  for (const { name, missingFrom } of unmatched) {
    const where = missingFrom.join(' and ');
    if (!groups.get(where)?.push(name)) groups.set(where, [name]);
  }
  return [...groups].map(
    ([where, names]) => `Not scored, as missing from ${where}: ${names.join(', ')}.`,
  );
}
