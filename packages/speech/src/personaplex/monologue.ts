// Moshi's inner monologue: what B says, as one text token a frame.
import { FRAME_RATE, type TimedWord } from '../tower.js';
import { EPAD, NO_TEXT, PAD } from './streams.js';
import type { Tokenizer } from './tokenizer.js';

/**
 * The token of each frame. A word's tokens start in the frame in which it does, or as soon as the
 * word before has run out. `PAD` fills the rest, but for an `EPAD` before each word that follows it.
 * Without a transcript there is no text at all, since `PAD` would claim that B says nothing.
 */
export function innerMonologue(
  words: readonly TimedWord[] | undefined,
  tokenizer: Pick<Tokenizer, 'encode'>,
): (frame: number) => number {
  if (!words) return () => NO_TEXT;
  const tokens = new Map<number, number>();
  let free = 0;
  for (const { word, start, end } of words.toSorted((a, b) => a.start - b.start)) {
    if (!Number.isFinite(start) || !Number.isFinite(end))
      throw new Error(`The word ${JSON.stringify(word)} needs a start and an end, in seconds.`);
    const pieces = tokenizer.encode(word.trim());
    if (end < 0 || pieces.length === 0) continue;
    const first = Math.floor(start * FRAME_RATE);
    if (first > free) tokens.set(first - 1, EPAD);
    free = Math.max(free, first);
    for (const piece of pieces) tokens.set(free++, piece);
  }
  return (frame) => tokens.get(frame) ?? PAD;
}
