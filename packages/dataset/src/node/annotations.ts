// What a conversation's motion and audio do not show, from `a.csv` and `b.csv`.
import { readText } from './corpus/stored-file.js';
import { legible, parseRows } from './corpus/table.js';
import { naming } from './errors.js';
import { findMember, list } from './folders.js';

export interface Annotations {
  /** `[seconds, value]` points of each column that was asked for and is there. */
  curves: Record<string, [number, number][]>;
  /** From the column `gesture`, in lower case. A name holds until the next row. */
  gestures?: { name: string; start: number; end: number }[];
}

/** `Gaze pitch`, `gaze_pitch` and `gazePitch` are one column. */
const plain = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');

/** One person's annotations in a conversation folder; none if there is no file. */
export async function readAnnotations(
  folder: string,
  who: 'a' | 'b',
  curves: readonly string[],
): Promise<Annotations> {
  const path = findMember(folder, await list(folder), [`${who}.csv`]);
  if (!path) return { curves: {} };
  return naming(path, async () => parseAnnotations(await readText(path), curves));
}

function parseAnnotations(text: string, names: readonly string[]): Annotations {
  const {
    rows: [header = [], ...rows],
    delimiter,
  } = parseRows(text);
  const columnOf = (name: string): number => {
    const [first, last] = [
      header.map(plain).indexOf(plain(name)),
      header.map(plain).lastIndexOf(plain(name)),
    ];
    if (first !== last) throw new Error(`There are two columns "${name}"; keep one.`);
    return first;
  };
  const time = columnOf('time');
  if (time < 0) throw new Error('The first row has no column "time"; name the seconds so.');
  const numberIn = (row: string[], column: number): number => {
    const value = row[column]
      ? Number(row[column].replace(delimiter === ',' ? '.' : ',', '.'))
      : NaN;
    if (Number.isFinite(value) || (column !== time && /^nan$/i.test(row[column]))) return value;
    throw new Error(
      `"${row[column] ?? ''}" under "${header[column]}" is not a number; write it like 0.5.`,
    );
  };
  const timed = rows
    .map((row) => {
      if (row.length <= header.length) return { row, at: numberIn(row, time) };
      throw new Error(
        `The row "${row.join(' ')}" has more cells than the first; write decimals with a point, and quote text.`,
      );
    })
    .sort((p, q) => p.at - q.at);

  const annotations: Annotations = { curves: {} };
  for (const name of names) {
    const column = columnOf(name);
    const given = timed.filter(({ row }) => row[column]);
    if (given.length > 0)
      annotations.curves[name] = given.map(({ row, at }) => [at, numberIn(row, column)]);
  }
  const column = columnOf('gesture');
  if (column < 0) return annotations;
  const gestures: Annotations['gestures'] = [];
  timed.forEach(({ row, at }, i) => {
    const [name, end, last] = [
      row[column]?.toLowerCase().replace(/^(nan|none|null)$/, ''),
      timed.at(i + 1)?.at ?? at,
      gestures.at(-1),
    ];
    if (name && last?.name === name && last.end === at) last.end = end;
    else if (name) gestures.push({ name: legible(name), start: at, end });
  });
  return { ...annotations, gestures };
}
