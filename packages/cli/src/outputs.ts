// Outputs are made under temporary names and renamed, so that a failure leaves nothing behind.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
} from 'node:fs';
import { constants } from 'node:os';
import { dirname, join, resolve } from 'node:path';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export function refuseToReplace(paths: readonly string[], remedy: string): void {
  const taken = paths.find((path) => existsSync(path));
  if (taken) throw new Error(`${taken} exists; ${remedy}.`);
}

/** Not even `--force` may put a result in the place of what it is made from. */
export function refuseToReplaceInputs(
  paths: readonly string[],
  inputs: readonly (string | undefined)[],
): void {
  const sources = new Set(
    inputs.flatMap((path) => (path && existsSync(path) ? realpathSync.native(path) : [])),
  );
  const taken = paths.find((path) => existsSync(path) && sources.has(realpathSync.native(path)));
  if (taken) throw new Error(`${taken} is an input and would be replaced; choose another output.`);
}

/**
 * Has `write` make the files `names` in a hidden folder, then moves them into `folder`. Other files
 * there are left alone.
 */
export async function writeTogether<Result>(
  folder: string,
  names: readonly string[],
  write: (staged: (name: string) => string) => Promise<Result>,
): Promise<Result> {
  const paths = names.map((name) => join(folder, name));
  return withStaging(folder, async (staging) => {
    refuseFolders(paths);
    const places = new Map(names.map((name, place) => [name, place]));
    const staged = (name: string): string => join(staging, String(places.get(name)));
    const result = await write(staged);
    for (const path of paths) mkdirSync(dirname(path), { recursive: true });
    names.forEach((name, i) => renameSync(staged(name), paths[i]));
    return result;
  });
}

export function refuseFolders(paths: readonly string[]): void {
  const blocked = paths.find((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory());
  if (blocked) throw new Error(`${blocked} is a folder; move it away, or choose another name.`);
}

/** Lends `work` a hidden folder inside `folder`. If it fails, neither that nor a new `folder` stays. */
export async function withStaging<Result>(
  folder: string,
  work: (staging: string) => Promise<Result>,
): Promise<Result> {
  const created = mkdirSync(resolve(folder), { recursive: true });
  const staging = mkdtempSync(join(folder, '.partial-'));
  const abandon = (): void => {
    rmSync(staging, { recursive: true, force: true });
    if (created) removeEmptyFolders(resolve(folder), created);
  };
  const interrupt = (signal: NodeJS.Signals): void => {
    abandon();
    process.exit(128 + constants.signals[signal]);
  };
  for (const signal of SIGNALS) process.once(signal, interrupt);
  try {
    const result = await work(staging);
    rmSync(staging, { recursive: true });
    return result;
  } catch (error) {
    abandon();
    throw error;
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}

/** From `inner` up to `outer`, stopping at a folder in which something else has put a file. */
function removeEmptyFolders(inner: string, outer: string): void {
  try {
    for (let path = inner; path.length >= outer.length; path = dirname(path)) rmdirSync(path);
  } catch {
    // It is not empty, so it stays.
  }
}
