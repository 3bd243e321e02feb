import { statfs } from 'node:fs/promises';
import { createInterface } from 'node:readline/promises';
import {
  fetchSeamless,
  planSeamlessFetch,
  type FetchPlan,
  type FetchResult,
} from '@dyad/dataset/node';
import { Argument, Command } from 'commander';
import { counted, describeBytes, describeHours, describeProblem } from '../amounts.js';
import { jsonOption, numberParser, parsePositive } from '../options.js';
import { filterOptions, filtersOf, type Filters } from '../pair-options.js';
import { withProgress } from '../progress.js';

interface Options extends Filters {
  out: string;
  hours: number;
  annotated?: boolean;
  from?: string;
  allFeatures?: boolean;
  retries: number;
  yes?: boolean;
  dryRun?: boolean;
  force?: boolean;
  json?: boolean;
}

const LICENCE =
  'Seamless Interaction is by Meta, under CC BY-NC 4.0: for non-commercial use only, with credit (https://creativecommons.org/licenses/by-nc/4.0/).';

const parseHours = (text: string): number =>
  text.toLowerCase() === 'all' ? Infinity : parsePositive(text);
const parseRetries = numberParser(
  'a whole number, 0 or more',
  (n) => Number.isInteger(n) && n >= 0,
);

export function fetchCommand(): Command {
  const command = new Command('fetch')
    .description('download whole pairs of a published corpus, without video')
    .addArgument(new Argument('<corpus>', 'which one').choices(['seamless']))
    .option('-o, --out <dir>', 'the folder to fill, or to go on filling', 'seamless')
    .option('--hours <n|all>', 'of conversation, counting what is there', parseHours, 1)
    .option('--annotated', 'only pairs in which someone is annotated')
    .option('--all-features', "also keypoints, boxes and the face model's latents")
    .option('--from <url>', "a mirror of Meta's server")
    .option('--retries <n>', 'how often to try a request again', parseRetries, 5)
    .option('-y, --yes', 'accept the licence and the size without being asked')
    .option('--dry-run', 'show the size, and download no recording')
    .option('--force', 'download and replace the recordings that are there')
    .addOption(jsonOption())
    .action(run);
  for (const option of filterOptions())
    command.addOption(option.long === '--split' ? option.default(['dev'], 'dev') : option);
  return command;
}

async function run(_corpus: string, options: Options): Promise<void> {
  const { out } = options;
  if (process.stderr.isTTY) console.error('Choosing pairs and measuring them...');
  const plan = await planSeamlessFetch(out, { ...options, filters: filtersOf(options) });
  console.error([...describePlan(plan), LICENCE].join('\n'));

  let result: FetchResult = { fetched: 0, annotated: 0, notAnnotated: 0, failures: [] };
  if (!options.dryRun) {
    if (plan.present < plan.pairs.length) {
      await expectRoom(plan);
      if (!options.yes) await confirm();
    }
    result = await withProgress('Downloading', plan.bytes, (update) =>
      fetchSeamless(plan, (bytes) => update(Math.min(bytes, plan.bytes))),
    );
  }

  const { pairs, present, bytes, skipped } = plan;
  const planned = { out, pairs: pairs.length, hours: plan.hours, bytes, present, skipped };
  if (options.json) console.log(JSON.stringify({ ...planned, ...result }));
  else if (!options.dryRun) console.log(describeResult(plan, result).join('\n'));
  if (result.failures.length > 0) {
    throw new Error(
      `${counted(result.failures.length, 'pair')} could not be downloaded; run the same command again to go on.`,
    );
  }
}

function describePlan({ pairs, hours, present, bytes, skipped, options }: FetchPlan): string[] {
  const isAll = hours < options.hours * 0.999 && options.hours < Infinity;
  return [
    ...skipped.map(({ id, reason }) => `note: ${id} is passed over. ${reason}`),
    `${counted(pairs.length, 'pair')}, ${describeHours(hours)}${isAll ? ', which is all that there is' : ''}.`,
    ...(present > 0 ? [`Here already: ${counted(present, 'pair')}.`] : []),
    ...(present < pairs.length
      ? [`About ${describeBytes(bytes)} to download, without video.`]
      : []),
  ];
}

function describeResult({ folder }: FetchPlan, result: FetchResult): string[] {
  const { fetched, annotated, notAnnotated, failures } = result;
  const lines = [
    ...failures.map(describeProblem),
    `Fetched ${counted(fetched, 'pair')} into ${folder}.`,
  ];
  if (annotated + notAnnotated === 0) return lines;
  return lines.concat(
    `${counted(annotated, 'recording')} annotated, ${notAnnotated} not annotated: Meta annotated only a few.`,
  );
}

async function expectRoom({ folder, bytes }: FetchPlan): Promise<void> {
  const { bavail, bsize, blocks } = await statfs(folder);
  // Some network file systems give no sizes at all.
  if (blocks === 0 || bytes <= bavail * bsize) return;
  throw new Error(
    `${folder}: Only ${describeBytes(bavail * bsize)} is free; make room, or ask for fewer hours.`,
  );
}

async function confirm(): Promise<void> {
  if (!process.stdin.isTTY)
    throw new Error('Nothing was downloaded; add --yes to accept the licence and the size.');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question('Accept the licence and download? [y/N] ');
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('Nothing was downloaded.');
}
