// What someone says, word by word, as a speech tower's inner monologue takes it.
import { readText } from './corpus/stored-file.js';
import { parseTranscript } from './corpus/timed-text.js';
import type { Utterance } from './corpus/types.js';
import { naming } from './errors.js';
import { findMember, list } from './folders.js';

/** Times are seconds from the start of the recording. */
export interface TimedWord {
  word: string;
  start: number;
  end: number;
}

/**
 * In order. Words that an aligner gave no times, such as numerals, share the gap between their
 * neighbours; an utterance that was not aligned at all shares its own length.
 */
export function timedWords(transcript: readonly Utterance[]): TimedWord[] {
  const timed: TimedWord[] = [];
  for (const utterance of transcript) {
    const words: Utterance['words'] = utterance.words.length
      ? utterance.words
      : utterance.text.split(/\s+/).map((text) => ({ text }));
    let [from, waiting] = [utterance.start, [] as string[]];
    const shareUntil = (to: number): void => {
      const each = Math.max(0, to - from) / waiting.length;
      waiting.forEach((word, i) =>
        timed.push({ word, start: from + i * each, end: from + (i + 1) * each }),
      );
      waiting = [];
    };
    for (const { text, start, end } of words.filter(({ text }) => text.trim())) {
      if (start === undefined || end === undefined) {
        waiting.push(text.trim());
        continue;
      }
      shareUntil(start);
      timed.push({ word: text.trim(), start, end });
      from = end;
    }
    shareUntil(utterance.end);
  }
  return timed.sort((x, y) => x.start - y.start);
}

/** A file whose lines are a start, an end and a word, as GENEA's and Audacity's labels are. */
export function readTranscript(path: string): Promise<Utterance[]> {
  return naming(path, async () => parseTranscript(await readText(path)));
}

/** From a conversation folder's `a.tsv` or `b.tsv`; nothing if there is none. */
export async function findTranscript(
  folder: string,
  who: 'a' | 'b',
): Promise<Utterance[] | undefined> {
  const path = findMember(folder, await list(folder), [`${who}.tsv`]);
  return path === undefined ? undefined : readTranscript(path);
}
