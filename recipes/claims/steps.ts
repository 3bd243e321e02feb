// Running the documented commands, in steps that a stopped run does not repeat.
import { spawnSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const BIN = fileURLToPath(new URL('../../packages/cli/bin/dyad.js', import.meta.url));

/** Shows the command and its progress, and returns its standard output. */
export function execute(program: string, ...args: string[]): string {
  console.error(`$ ${[program, ...args].join(' ')}`);
  const { error, status, stdout } = spawnSync(program, args, {
    encoding: 'utf8',
    maxBuffer: Infinity,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  if (status === 0) return stdout;
  throw new Error(error?.message ?? 'The command above failed; run this again to go on from it.');
}

export const dyad = (...args: string[]): string => execute(process.execPath, BIN, ...args);

/** Makes `folder` unless it is there. It gets its name only when `make` has finished. */
export function step(folder: string, make: (unfinished: string) => void): string {
  if (existsSync(folder)) return folder;
  const unfinished = `${folder}.unfinished`;
  mkdirSync(unfinished, { recursive: true });
  make(unfinished);
  renameSync(unfinished, folder);
  return folder;
}

/** A corpus of links to some of another's conversations. */
export function linkCorpus(folder: string, conversations: string[]): string {
  return step(folder, (unfinished) => {
    for (const conversation of conversations) {
      const link = join(unfinished, basename(conversation));
      if (!existsSync(link)) symlinkSync(resolve(conversation), link, 'junction');
    }
  });
}

/** Finished steps are trusted, so a folder serves only the settings that it began with. */
export function reserve(folder: string, settings: unknown): void {
  const [path, text] = [join(folder, 'settings.json'), `${JSON.stringify(settings, null, 2)}\n`];
  if (!existsSync(folder)) step(folder, (made) => writeFileSync(join(made, basename(path)), text));
  if (!existsSync(path) || readFileSync(path, 'utf8') !== text)
    throw new Error(`${folder} was begun with other settings; remove it, or give another --out.`);
}
