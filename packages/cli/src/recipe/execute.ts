// Runs a stage. dyad's own run in this process, so that a killed recipe leaves none of them running.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Command, type OptionValues } from 'commander';
import { animateCommand } from '../commands/animate.js';
import { dataCommand } from '../commands/data.js';
import { evalCommand } from '../commands/eval.js';
import { trainCommand } from '../commands/train.js';
import { describeError } from '../errors.js';
import { refuseEmptyValues } from '../options.js';
import { filesOf, plotLog } from '../training/files.js';
import type { Stage } from './stages.js';

const TWIN = ['-m', 'dyad_twin.train'];

/** As a shell would take it. */
export function commandLine({ isTwin, args }: Stage, launcher: string[]): string {
  const quote = (word: string): string =>
    /^[\w./:=,@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return [...(isTwin ? [...launcher, ...TWIN] : ['dyad']), ...args].map(quote).join(' ');
}

/** The command that `args` name, and what is left of them. It throws where it would exit. */
function commandOf(args: string[]): [Command, string[]] {
  let command = new Command();
  for (const each of [dataCommand(), trainCommand(), animateCommand(), evalCommand()])
    command.addCommand(each);
  let depth = 0;
  for (; command.commands.length > 0; depth++)
    [command] = command.commands.filter((each) => each.name() === args[depth]);
  return [command.exitOverride().configureOutput({ writeErr: () => {} }), args.slice(depth)];
}

/** Parses a stage's options and runs nothing, so that a mistake in the last shows before the first. */
export function optionsOf({ section, args }: Stage): OptionValues {
  const [command, rest] = commandOf(args);
  try {
    return command
      .action(() => refuseEmptyValues(command))
      .parse(rest, { from: 'user' })
      .opts();
  } catch (cause) {
    throw new Error(`In "${section}": ${describeError(cause).replace(/^error: /, '')}`, { cause });
  }
}

/** `print` takes what the command would write to standard output. */
export async function runCommand({ args }: Stage, print: (line: string) => void): Promise<void> {
  const [command, rest] = commandOf(args);
  const { log } = console;
  console.log = print;
  try {
    await command.parseAsync(rest, { from: 'user' });
  } finally {
    console.log = log;
  }
}

export async function runTwin(
  { args, output }: Stage,
  [program, ...options]: string[],
): Promise<void> {
  const child = spawn(program, [...options, ...TWIN, ...args], { stdio: ['ignore', 2, 2] });
  const stop = (): boolean => child.kill();
  process.once('SIGTERM', stop);
  try {
    const [status, signal] = (await once(child, 'exit')) as [number | null, string | null];
    if (status !== 0)
      throw new Error(
        `The PyTorch trainer ended with ${signal ?? `status ${status}`}; see its message above.`,
      );
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ENOENT') throw cause;
    throw new Error(
      `There is no program "${program}"; name one that has PyTorch with --launcher.`,
      { cause },
    );
  } finally {
    process.off('SIGTERM', stop);
  }
  await plotLog(filesOf(output));
}
