import { createRequire } from 'node:module';
import { Command } from 'commander';
import { animateCommand } from './commands/animate.js';
import { convertCommand } from './commands/convert.js';
import { dataCommand } from './commands/data.js';
import { doctorCommand } from './commands/doctor.js';
import { evalCommand } from './commands/eval.js';
import { fitCommand } from './commands/fit.js';
import { renderCommand } from './commands/render.js';
import { studioCommand } from './commands/studio.js';
import { tokenizeCommand } from './commands/tokenize.js';
import { recipeCommand } from './commands/train-recipe.js';
import { trainCommand } from './commands/train.js';
import { describeError } from './errors.js';
import { refuseEmptyValues } from './options.js';

const { version } = createRequire(import.meta.url)('../package.json') as { version: string };

/** Runs the `dyad` command. A mistake gives one line on standard error and exit status 1. */
export async function main(argv: string[]): Promise<void> {
  const program = new Command('dyad')
    .description('Body language for a conversation.')
    .version(version);
  program.hook('preAction', (_, command) => refuseEmptyValues(command));
  for (const command of [
    animateCommand(),
    convertCommand(),
    renderCommand(),
    studioCommand(),
    fitCommand(),
    evalCommand(),
    trainCommand().addCommand(recipeCommand()),
    dataCommand(),
    tokenizeCommand(),
    doctorCommand(),
  ]) {
    program.addCommand(command);
  }
  try {
    await program.parseAsync(argv);
  } catch (error) {
    console.error(process.env.DYAD_DEBUG ? error : `error: ${describeError(error)}`);
    process.exitCode = 1;
  }
}
