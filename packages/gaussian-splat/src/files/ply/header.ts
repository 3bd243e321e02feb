import { damaged } from '../limits.js';
import { textOf } from '../source.js';

const MAX_HEADER_BYTES = 1 << 16;
const ENCODINGS = ['ascii', 'binary_little_endian', 'binary_big_endian'];

/** A scalar type is an index into these. */
const TYPE_NAMES = ['char', 'uchar', 'short', 'ushort', 'int', 'uint', 'float', 'double'];
const SIZED_NAMES = ['int8', 'uint8', 'int16', 'uint16', 'int32', 'uint32', 'float32', 'float64'];
export const TYPE_BYTES = [1, 1, 2, 2, 4, 4, 4, 8];

export interface Property {
  name: string;
  type: number;
  /** The type of a list's length. */
  lengthType?: number;
}

export interface Element {
  name: string;
  count: number;
  properties: Property[];
}

export interface Ply {
  encoding: string;
  comments: string[];
  elements: Element[];
  body: Uint8Array;
}

export function parsePly(bytes: Uint8Array): Ply {
  const text = textOf(bytes, MAX_HEADER_BYTES);
  // One line break and no more: the body may begin with a byte that looks like another.
  const end = /\nend_header[ \t]*\r?\n/.exec(text);
  if (!end) throw damaged(`no PLY header ends within ${MAX_HEADER_BYTES} bytes`);
  const body = bytes.subarray(end.index + end[0].length);
  const ply: Ply = { encoding: '', comments: [], elements: [], body };
  for (const line of text.slice(0, end.index).split('\n')) {
    const [keyword, ...words] = line.trim().split(/\s+/);
    const unreadable = (): Error => damaged(`its header says "${line.trim().slice(0, 80)}"`);
    const typeOf = (name: string): number => {
      const type = Math.max(TYPE_NAMES.indexOf(name), SIZED_NAMES.indexOf(name));
      if (type < 0) throw unreadable();
      return type;
    };
    if (keyword === 'format') ply.encoding = words[0];
    if (keyword === 'comment') ply.comments.push(words.join(' '));
    if (keyword === 'element') {
      if (!/^\d+$/.test(words[1])) throw unreadable();
      ply.elements.push({ name: words[0], count: Number(words[1]), properties: [] });
    }
    if (keyword === 'property') {
      const element = ply.elements.at(-1);
      if (!element) throw unreadable();
      element.properties.push(
        words[0] === 'list'
          ? { name: words[3], type: typeOf(words[2]), lengthType: typeOf(words[1]) }
          : { name: words[1], type: typeOf(words[0]) },
      );
    }
  }
  if (!ENCODINGS.includes(ply.encoding)) throw damaged('its header names no known PLY format');
  return ply;
}

/** Where each name is in a row, or -1. */
export const columnsOf = (element: Element, names: readonly string[]): number[] =>
  names.map((name) => element.properties.findIndex((property) => property.name === name));

export const numbered = (prefix: string, count: number): string[] =>
  Array.from({ length: count }, (_, i) => `${prefix}_${i}`);

/** The `f_rest` names in the order of `Splats.harmonics`. Files hold all red, then green, then blue. */
function restNames(degree: number, storedDegree = degree): string[] {
  const perChannel = (storedDegree + 1) ** 2 - 1;
  return Array.from(
    { length: 3 * ((degree + 1) ** 2 - 1) },
    (_, i) => `f_rest_${(i % 3) * perChannel + Math.floor(i / 3)}`,
  );
}

/** The degree that an element's `f_rest` properties make, cut to 3, and their columns. */
export function restOf(element: Element): { degree: number; columns: number[] } {
  const count = element.properties.filter(({ name }) => /^f_rest_\d+$/.test(name)).length;
  const stored = Math.sqrt(count / 3 + 1) - 1;
  const degree = Math.min(stored, 3);
  const columns = Number.isInteger(stored) ? columnsOf(element, restNames(degree, stored)) : [-1];
  if (columns.includes(-1)) {
    throw new Error(
      `The PLY has ${count} f_rest properties; export it with 0, 9, 24 or 45, numbered from 0.`,
    );
  }
  return { degree, columns };
}
