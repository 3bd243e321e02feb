import { Command } from 'commander';
import { forceOption } from '../options.js';
import { refuseToReplace } from '../outputs.js';
import { filesOf, plotLog } from '../training/files.js';

export function plotCommand(): Command {
  return new Command('plot')
    .description("draw the loss plot of a run's log, such as the PyTorch twin's")
    .argument('<log>', '<name>.log.jsonl, beside which <name>.loss.svg is written')
    .addOption(forceOption())
    .action(run);
}

async function run(log: string, { force }: { force?: boolean }): Promise<void> {
  const files = { ...filesOf(log.replace(/(\.log)?\.jsonl$/i, '')), log };
  if (!force) refuseToReplace([files.plot], 'pass --force to draw it again');
  await plotLog(files);
  console.log(`Wrote ${files.plot}.`);
}
