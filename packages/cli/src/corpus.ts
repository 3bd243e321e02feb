import { realpathSync } from 'node:fs';
import { splitCorpus, type Conversation, type Split } from '@dyad/dataset';
import {
  listCorpus,
  openCorpus,
  readConversation,
  type MotionFileOptions,
} from '@dyad/dataset/node';
import { Option } from 'commander';
import { describeError } from './errors.js';
import { refuseUnusedMap } from './motion-files.js';
import { withProgress } from './progress.js';

export const heldOutOption = (): Option =>
  new Option('--held-out <corpus>', 'conversations to judge on (default: a tenth of the corpus)');

/** The conversation folders to train on and to judge on. None is on both sides. */
export async function splitFolders(corpus: string, heldOut?: string): Promise<Split<string>> {
  const folders = await listCorpus(corpus).catch(async (error: unknown) => {
    const { layout = 'folders' } = (await openCorpus(corpus).catch(() => undefined)) ?? {};
    if (layout === 'folders') throw error;
    throw new Error(
      `${corpus}: A published corpus is filtered first; train on what dyad data prepare makes of it.`,
    );
  });
  if (heldOut) {
    const judged = await listCorpus(heldOut);
    const taken = new Set(judged.map((folder) => realpathSync.native(folder)));
    const training = folders.filter((folder) => !taken.has(realpathSync.native(folder)));
    if (training.length > 0) return { training, heldOut: judged };
    throw new Error(`${corpus}: Every conversation is held out; leave some to train on.`);
  }
  if (folders.length > 1) return splitCorpus(folders);
  throw new Error(
    `${corpus}: One conversation leaves none to hold out; add more, or pass --held-out.`,
  );
}

/** Reads one conversation at a time, and keeps only what `digest` makes of it. */
export function readSplit<Item>(
  split: Split<string>,
  files: MotionFileOptions,
  digest: (
    conversation: Conversation,
    side: keyof Split<string>,
    folder: string,
  ) => Item | Promise<Item>,
): Promise<Split<Item>> {
  return withProgress('Reading', split.training.length + split.heldOut.length, async (update) => {
    const items: Split<Item> = { training: [], heldOut: [] };
    for (const side of ['training', 'heldOut'] as const) {
      for (const folder of split[side]) {
        const conversation = await readConversation(folder, files);
        try {
          items[side].push(await digest(conversation, side, folder));
        } catch (error) {
          const message = describeError(error);
          throw new Error(message.startsWith(folder) ? message : `${folder}: ${message}`, {
            cause: error,
          });
        }
        update(items.training.length + items.heldOut.length);
      }
    }
    refuseUnusedMap();
    return items;
  });
}
