import { rankFrom } from '@dyad/dataset';
import { Command, Option } from 'commander';
import { heldOutOption } from '../corpus.js';
import { flowConfigOptions } from '../flow/config.js';
import { addMotionFileOptions, handModelOption } from '../motion-files.js';
import { configOption, deviceOption, jsonOption, presetOption } from '../options.js';
import { addPairOptions } from '../pair-options.js';
import { describeDropped } from '../pairs.js';
import { noteRankDone } from '../parts.js';
import { prepareCorpus, type PrepareOptions } from '../prepare/prepare.js';
import { speechOptions } from '../speech/options.js';

export function prepareCommand(): Command {
  const command = new Command('prepare')
    .description('filter a corpus, and cache its motion, speech features and tokens for training')
    .argument('<corpus>', 'Seamless, BEAT2, GENEA, or a folder of conversation folders')
    .requiredOption('-o, --out <dir>', 'the folder to write, or to bring up to date')
    .addOption(
      new Option('--model <kind>', 'what will be trained; dyaplex serves its codec too')
        .choices(['dyaplex', 'flow'])
        .default('dyaplex'),
    )
    .option(
      '--codec <file>',
      'also cache its tokens; for a flow model, make "gestureCodes" with it',
    )
    .addOption(heldOutOption())
    .addOption(presetOption())
    .addOption(configOption())
    .addOption(deviceOption())
    .option('--force', 'replace shards whose files or settings have changed')
    .addOption(jsonOption())
    .action(run);
  for (const option of flowConfigOptions().filter(({ long }) => long !== '--codec'))
    command.addOption(option.helpGroup('For a flow model:'));
  for (const option of speechOptions()) command.addOption(option);
  return addMotionFileOptions(addPairOptions(command)).addOption(handModelOption());
}

async function run(corpus: string, options: PrepareOptions & { json?: boolean }): Promise<void> {
  const { out } = options;
  const rank = rankFrom(process.env);
  const { manifest, read, tokenised } = await prepareCorpus(corpus, options, rank);
  if (!manifest) {
    if (rank.worldSize > 1) return noteRankDone(rank);
    throw new Error(`${out}: Another process is preparing it differently; let one finish first.`);
  }
  const { dropped, fingerprint } = manifest;
  const [training, heldOut] = [manifest.training.length, manifest.heldOut.length];
  if (options.json) {
    console.log(JSON.stringify({ out, training, heldOut, read, tokenised, fingerprint, dropped }));
    return;
  }
  const lines = [
    `Prepared ${training} conversations for training and ${heldOut} held out, in ${out}.`,
    ...(rank.worldSize > 1 ? [] : [`This run read ${read} and tokenised ${tokenised}.`]),
    ...describeDropped(dropped),
  ];
  console.log(lines.join('\n'));
}
