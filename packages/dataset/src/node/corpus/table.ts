// CSV files as a data set ships them, or as a spreadsheet has saved them since.
import { parse } from 'csv-parse/sync';

/** By the column's name, in lower case with underscores. */
export type Row = Record<string, string>;

export function parseRows(text: string): { rows: string[][]; delimiter: string } {
  // A spreadsheet quotes only its own separator, so the others may stand in a note or a number.
  const [delimiter] = /[,;\t]/.exec(text) ?? [','];
  try {
    const rows = parse(text, {
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      trim: true,
      relax_column_count: true,
      relax_quotes: true,
      skip_empty_lines: true,
      skip_records_with_empty_values: true,
    });
    return { rows: rows.map((cells) => cells.map((cell) => cell.trim())), delimiter };
  } catch (cause) {
    throw new Error(
      'A cell begins with a quotation mark and does not end with one; repair the table.',
      { cause },
    );
  }
}

/** `columns` must be there. A file whose first row `isData` has no header, and just those. */
export function parseTable(
  text: string,
  columns: readonly string[],
  isData?: (cells: string[]) => boolean,
): Row[] {
  const { rows } = parseRows(text);
  const header =
    rows.length > 0 && isData?.(rows[0])
      ? columns
      : (rows.shift() ?? []).map((name) => name.toLowerCase().replace(/[\s-]+/g, '_'));
  for (const column of columns) {
    const count = header.filter((name) => name === column).length;
    if (count === 1) continue;
    throw new Error(
      `The first row has ${count || 'no'} columns "${column}"; it needs ${columns.join(', ')}, once each.`,
    );
  }
  if (rows.length === 0) throw new Error('The table has no rows; download it again.');
  const width = Math.max(...columns.map((column) => header.indexOf(column))) + 1;
  return rows.map((cells) => {
    if (cells.length < width || cells.slice(header.length).some(Boolean)) {
      throw new Error(
        `The row that begins ${quoted(cells[0])} has ${cells.length} cells, and the first has ${header.length}; repair it, or download the table again.`,
      );
    }
    return Object.fromEntries(header.flatMap((name, i) => (name ? [[name, cells[i] ?? '']] : [])));
  });
}

/** Something from a file, short enough and on one line, for a message. */
export const quoted = (text: string): string => JSON.stringify(text.slice(0, 40));

/** Refuses text whose letters were lost in decoding, as those of Excel's plain "CSV" and "Text" are. */
export function legible(text: string): string {
  if (!text.includes('\ufffd')) return text;
  throw new Error(`${quoted(text)} has letters that cannot be read; save the file as UTF-8.`);
}

/** A spreadsheet drops leading zeros, and Seamless writes `00` here and `V00` there. */
export const numberKey = (...parts: string[]): string =>
  parts.map((part) => part.toUpperCase().replace(/^[VSIP]?0*(?=\d)/, '')).join('/');
