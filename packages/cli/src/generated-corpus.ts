// The folder that `dyad animate <corpus>` fills. Ranks write parts, which are moved in together.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { shareOf } from '@dyad/dataset';
import type { Pair } from '@dyad/dataset/node';
import { refuseFolders, refuseToReplace, refuseToReplaceInputs } from './outputs.js';
import { describeDropped, type Dropped, type LeftOut } from './pairs.js';

const FILES = ['a.npz', 'b.npz', 'a.wav', 'b.wav'] as const;
/** In a part, it stands in the place of a conversation's files and says why. */
const DROPPED = 'dropped.txt';

export type ConversationFiles = Record<(typeof FILES)[number], Uint8Array>;

export function refuseToOverwrite(
  corpus: string,
  pairs: Pair[],
  { out, force }: { out: string; force?: boolean },
): void {
  const folders = pairs.map(({ name }) => join(out, name));
  const paths = folders.flatMap((folder) => FILES.map((file) => join(folder, file)));
  // Whole folders, since a new b.npz would also hide a real b.glb.
  refuseToReplaceInputs([out, ...folders], [corpus, ...pairs.map(({ folder }) => folder)]);
  if (!force) refuseToReplace(paths, 'pass --force to replace it, or choose another folder');
  refuseFolders(paths);
}

export function addToPart(part: string, name: string, made: ConversationFiles | Dropped): void {
  const files = 'dropped' in made ? { [DROPPED]: made.dropped } : made;
  mkdirSync(join(part, name));
  for (const [file, bytes] of Object.entries(files)) writeFileSync(join(part, name, file), bytes);
}

/** Moves every rank's conversations into `out`, and returns those that were left out. */
export function moveIn(pairs: Pair[], parts: string[], out: string): LeftOut[] {
  const made = parts.flatMap((part, rank) =>
    shareOf(pairs, { rank, worldSize: parts.length }).map(({ name }) => ({
      name,
      from: join(part, name),
    })),
  );
  const reasons = new Map(
    made
      .filter(({ from }) => existsSync(join(from, DROPPED)))
      .map(({ name, from }) => [name, readFileSync(join(from, DROPPED), 'utf8')]),
  );
  const dropped = pairs.flatMap(({ name }) => {
    const reason = reasons.get(name);
    return reason === undefined ? [] : [{ name, reason }];
  });
  if (dropped.length === pairs.length)
    throw new Error(`No conversation can be used. ${describeDropped(dropped)[0]}`);
  // All of an earlier run goes first, so that a kill here leaves gaps and never a mixture.
  for (const folder of made.map(({ name }) => join(out, name)).filter(existsSync)) {
    for (const file of FILES) rmSync(join(folder, file), { force: true });
    if (readdirSync(folder).length === 0) rmdirSync(folder);
  }
  for (const { name, from } of made.filter(({ name }) => !reasons.has(name))) {
    mkdirSync(join(out, name), { recursive: true });
    for (const file of FILES) renameSync(join(from, file), join(out, name, file));
  }
  return dropped;
}
