// The options that choose a corpus's pairs and smooth them.
import { SMOOTHING_SECONDS } from '@dyad/dataset';
import type { Corpus } from '@dyad/dataset/node';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { numberParser } from './options.js';

const FILTERS = {
  split: 'such as train, dev or test',
  label: 'improvised or naturalistic',
  vendor: 'recording sites, V00 to V03',
  relationship: 'stranger or familiar',
  interactionType: 'such as ipc_conversation or grounded_gesture',
};

export type Filters = Partial<Record<keyof typeof FILTERS, string[]>>;

export interface PairFlags extends Filters {
  smooth?: number;
}

function parseList(text: string): string[] {
  const values = text.toLowerCase().match(/[^\s,]+/g);
  // An empty filter would keep everything, and so train on the test split.
  if (!values) throw new InvalidArgumentError('Give one value or more, or leave it out.');
  return values;
}

const GROUP = 'For a published corpus:';

export const filterOptions = (): Option[] =>
  Object.entries(FILTERS).map(([name, meaning]) => {
    const flag = name.replace(/[A-Z]/, (capital) => `-${capital.toLowerCase()}`);
    return new Option(`--${flag} <list>`, meaning).argParser(parseList).helpGroup(GROUP);
  });

export const pairOptions = (): Option[] => [
  ...filterOptions(),
  new Option(
    '--smooth <seconds>',
    `the Savitzky-Golay window (default: ${SMOOTHING_SECONDS} for Seamless, else 0 for none)`,
  )
    .argParser(numberParser('from 0 to 2 seconds', (n) => n >= 0 && n <= 2))
    .helpGroup(GROUP),
];

export function addPairOptions(command: Command): Command {
  for (const option of pairOptions()) command.addOption(option);
  return command;
}

export function filtersOf(flags: Filters): Filters {
  return Object.fromEntries(
    Object.entries(flags).filter(([name, values]) => name in FILTERS && values),
  );
}

/** Seamless's poses come from a tracker that sees one frame at a time. Motion capture needs no filter. */
export function smoothingFor({ layout }: Pick<Corpus, 'layout'>, { smooth }: PairFlags): number {
  return smooth ?? (layout === 'seamless' ? SMOOTHING_SECONDS : 0);
}
