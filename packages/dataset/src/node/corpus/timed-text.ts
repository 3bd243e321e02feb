// Words and labels with their times, as BEAT2 and GENEA keep them.
import { legible, quoted } from './table.js';
import type { Annotation, Utterance } from './types.js';

/** A longer pause between two words ends an utterance. */
const PAUSE_SECONDS = 0.5;
/** No word lasts so long, and nearly every word has more milliseconds than this. */
const MAX_WORD_SECONDS = 30;
const COLUMN_NAMES = [/start/i, /^end/i, /^(word|text|label)s?$/i];

const secondsIn = (cell = ''): number => (cell.trim() ? Number(cell.replace(',', '.')) : NaN);
const unquoted = (cell: string): string =>
  /^".*"$/s.test(cell) ? cell.slice(1, -1).replaceAll('""', '"') : cell;
/** Audacity puts a label's frequencies on a line of their own, after a backslash. */
const linesOf = (text: string): string[] =>
  text.split(/[\r\n]+/).filter((line) => /[^\s,;"]/.test(line) && !line.startsWith('\\\t'));

const cellsOf = (line: string): string[] =>
  (line.includes('\t') ? line.split('\t') : line.trim().split(/\s+/)).map((cell) =>
    unquoted(cell.trim()),
  );

/** Lines whose cells `pick` turns into a start, an end and a text. A first row of names is passed over. */
function parseSpans(text: string, pick: (cells: string[]) => string[]): Annotation[] {
  return linesOf(text).flatMap((line, row) => {
    const [from, to, ...words] = pick(cellsOf(line));
    const [start, end] = [secondsIn(from), secondsIn(to)];
    if (Number.isFinite(start + end)) return { start, end, text: words.join(' ').trim() };
    if (row === 0 && /start/i.test(from ?? '')) return [];
    throw new Error(
      `The line ${quoted(line)} has no start and end in seconds; ${line.includes('\t') ? 'give them as plain numbers, or remove it' : 'separate its cells with tabs'}.`,
    );
  });
}

/** GENEA's `.tsv`: start, end, word. */
export const parseWordList = (text: string): Utterance[] =>
  utterancesOf(parseSpans(text, (cells) => cells));

/** Someone's own list, whose first row may name its columns, and whose lines may be phrases. */
export function parseTranscript(text: string): Utterance[] {
  const spans = parseSpans(text, columnsOf(linesOf(text)));
  if (spans.length > 0 && spans.every(({ text }) => !text))
    throw new Error('The lines have times and no words; put each word after its start and end.');
  return utterancesOf(spans.flatMap(wordsOf));
}

function columnsOf(lines: string[]): (cells: string[]) => string[] {
  const names = cellsOf(lines[0] ?? '');
  const [start, end, word] = COLUMN_NAMES.map((name) => names.findIndex((cell) => name.test(cell)));
  if (Math.min(start, end, word) >= 0 && names.every((cell) => Number.isNaN(secondsIn(cell)))) {
    const after = word === names.length - 1 ? undefined : word + 1;
    return (cells) => [cells[start], cells[end], ...cells.slice(word, after)];
  }
  const wide = lines.find((line) => line.includes('\t') && cellsOf(line).slice(3).some(Boolean));
  if (wide === undefined) return (cells) => cells;
  throw new Error(
    `The line ${quoted(wide)} has more than three cells; name the columns start, end and word in a first row.`,
  );
}

/** The words of a phrase share its time. */
function wordsOf({ start, end, text }: Annotation): Annotation[] {
  const words = legible(text).match(/\S+/g) ?? [];
  const each = (end - start) / words.length;
  if (words.length > 0 && (each < 0 || each > MAX_WORD_SECONDS)) {
    throw new Error(
      `${quoted(text)} lasts from ${start} to ${end} s; give its start and then its end, in seconds and not milliseconds.`,
    );
  }
  const at = (i: number): number => (i === words.length ? end : start + i * each);
  return words.map((word, i) => ({ start: at(i), end: at(i + 1), text: word }));
}

/** BEAT2's `sem`: kind of gesture, start, end, and more. */
export const parseGestureKinds = (text: string): Annotation[] =>
  parseSpans(text, ([kind, start, end]) => [start, end, kind]);

/**
 * The tier "words" of a Praat TextGrid. Its long and short forms have the same strings and numbers
 * in the same order, and differ only in the labels between them.
 */
export function parseTextGrid(text: string): Utterance[] {
  const tokens = text.match(/"[^"]*"(?:"[^"]*")*|(?<=^|[\s=])-?\d\S*/g) ?? [];
  const tier = tokens.findIndex(
    (token, i) => /^"IntervalTier"$/i.test(token) && /^"(.* )?words"$/i.test(tokens[i + 1] ?? ''),
  );
  if (tier < 0) throw new Error('The TextGrid has no tier "words"; name the tier of words so.');
  const words: Annotation[] = [];
  const count = Number(tokens[tier + 4]);
  for (let at = tier + 5; words.length !== count; at += 3) {
    const [start, end, label] = [secondsIn(tokens[at]), secondsIn(tokens[at + 1]), tokens[at + 2]];
    if (!Number.isFinite(start + end) || !label?.startsWith('"'))
      throw new Error('The TextGrid is damaged or cut short; download it again.');
    words.push({ start, end, text: unquoted(label).trim() });
  }
  return utterancesOf(words);
}

function utterancesOf(words: Annotation[]): Utterance[] {
  const utterances: Utterance[] = [];
  for (const word of words.filter(({ text }) => text).sort((x, y) => x.start - y.start)) {
    const last = utterances.at(-1);
    if (last && word.start - last.end <= PAUSE_SECONDS) {
      last.words.push(word);
      last.text += ` ${word.text}`;
      last.end = Math.max(last.end, word.end);
    } else utterances.push({ ...word, words: [word] });
  }
  return utterances;
}
