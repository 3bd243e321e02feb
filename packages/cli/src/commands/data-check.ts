import { checkCorpus, openCorpus, type CorpusLayout, type CorpusReport } from '@dyad/dataset/node';
import { Command } from 'commander';
import { counted, describeHours, describeProblem } from '../amounts.js';
import {
  addMotionFileOptions,
  handModelOption,
  readMotionOptions,
  type MotionFlags,
} from '../motion-files.js';
import { jsonOption } from '../options.js';
import { filterOptions, filtersOf, type Filters } from '../pair-options.js';
import { withProgress } from '../progress.js';

interface Options extends Filters, MotionFlags {
  json?: boolean;
}

const LAYOUTS: Record<CorpusLayout, string> = {
  seamless: 'Seamless Interaction',
  beat2: 'BEAT2',
  genea: 'GENEA 2023',
  folders: 'Conversation folders',
};

export function checkCommand(): Command {
  const command = new Command('check')
    .description('read a corpus through, and say what can be used and what is wrong')
    .argument(
      '<corpus>',
      'Seamless (tar shards or extracted), BEAT2, GENEA or conversation folders',
    )
    .addOption(jsonOption())
    .action(run);
  for (const option of filterOptions()) command.addOption(option);
  return addMotionFileOptions(command).addOption(handModelOption());
}

async function run(path: string, options: Options): Promise<void> {
  const files = await readMotionOptions(options);
  const corpus = await openCorpus(path, filtersOf(options));
  const report = await withProgress('Checking', corpus.pairs.length, (onProgress) =>
    checkCorpus(corpus, { ...files, onProgress }),
  );
  console.log(options.json ? JSON.stringify(report) : describe(report).join('\n'));
}

function describe(report: CorpusReport): string[] {
  const { layout, pairs, hours, unpaired, validShare, problems } = report;
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const rates = Object.entries(report.frameRates).map(([fps, count]) => `${count} at ${fps} fps`);
  const shared = Object.keys(report.sharedParticipants).length;
  const lines = [
    ...problems.map(describeProblem),
    `${LAYOUTS[layout]}: ${counted(pairs, 'usable pair')}, ${describeHours(hours)}.`,
    ...Object.entries(report.splits).map(
      ([name, split]) =>
        `  ${name}: ${counted(split.pairs, 'pair')}, ${describeHours(split.hours)}`,
    ),
  ];
  if (validShare !== null)
    lines.push(
      `Recordings: ${rates.join(', ')}; ${(100 * validShare).toFixed(1)}% of frames are valid.`,
    );
  if (shared > 0) lines.push(`${counted(shared, 'participant')} in more than one split.`);
  return lines.concat(
    `${counted(unpaired, 'unpaired recording')}, ${counted(errors, 'error')}, ${counted(problems.length - errors, 'warning')}.`,
  );
}
