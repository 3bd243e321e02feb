// Seamless's four CSV files.
import { entryOf } from './listing.js';
import { parseSeamlessId, type SeamlessId } from './seamless-id.js';
import { plainValue } from './selection.js';
import { numberKey, parseTable, quoted, type Row } from './table.js';
import type { Pair, PairMetadata } from './types.js';

export const TABLES = ['filelist', 'interactions', 'participants', 'relationships'] as const;
export type TableName = (typeof TABLES)[number];

export interface Listed {
  id: string;
  label: string;
  split: string;
  /** As in `improvised/dev/0000/0012`. */
  archive: string;
  /** Only later lists say. */
  isAnnotated: boolean;
}

const TRAITS = ['extraversion', 'agreeableness', 'conscientiousness', 'neuroticism', 'openness'];

export class SeamlessTables {
  /** By the recording's id. */
  files = new Map<string, Listed>();
  /** By the pair's name. */
  pairs = new Map<string, Listed[]>();
  private prompts = new Map<string, Row>();
  private people = new Map<string, Record<string, number>>();
  private sessions = new Map<string, Row>();

  /** Takes in a table whole, or throws and takes in none of it. */
  add(name: TableName, text: string): void {
    const keyed = (keys: string[], ...more: string[]): Map<string, Row> =>
      new Map(
        parseTable(text, [...keys, ...more]).map((row) => [
          numberKey(...keys.map((key) => row[key])),
          row,
        ]),
      );
    if (name === 'filelist') this.addFiles(parseFileList(text));
    if (name === 'interactions') this.prompts = keyed(['prompt_hash'], 'interaction_type');
    if (name === 'participants') {
      const rows = [...keyed(['vendor_id', 'participant_id'])];
      this.people = new Map(rows.map(([key, row]) => [key, scoresOf(row)]));
    }
    if (name === 'relationships')
      this.sessions = keyed(['vendor_id', 'session_id'], 'relationship');
  }

  private addFiles(files: Map<string, Listed>): void {
    this.files = files;
    for (const file of files.values())
      entryOf(this.pairs, file.id.slice(0, file.id.lastIndexOf('_')), []).push(file);
  }

  partnerOf({ id, pair }: SeamlessId): Listed | undefined {
    return this.pairs.get(pair)?.find((other) => other.id !== id);
  }

  about({ id, vendor, session, prompt }: SeamlessId): PairMetadata & Pick<Pair, 'prompt'> {
    const { label, split } = this.files.get(id) ?? {};
    const asked = this.prompts.get(numberKey(prompt));
    const met = this.sessions.get(numberKey(vendor, session));
    const value = (cell?: string): string | undefined => (cell ? plainValue(cell) : undefined);
    return {
      label,
      split,
      vendor,
      relationship: value(met?.relationship),
      relationshipDetail: value(met?.relationship_detail),
      interactionType: value(asked?.interaction_type),
      prompt: asked,
    };
  }

  personality({ vendor, participant }: SeamlessId): Record<string, number> | undefined {
    return this.people.get(numberKey(vendor, participant));
  }
}

const numberIn = (cell: string): number => Number(cell.replace(',', '.') || NaN);

function scoresOf(row: Row): Record<string, number> {
  const scores = TRAITS.flatMap((trait) => {
    const cell = row[`${trait}_raw`] ?? '';
    if (/^(undisclosed|nan|n\/?a|)$/i.test(cell)) return [];
    if (Number.isFinite(numberIn(cell))) return [[trait, numberIn(cell)]];
    throw new Error(`${quoted(cell)} is no score of ${trait}; write a number, or Undisclosed.`);
  });
  return Object.fromEntries(scores);
}

/** Its cells become paths and addresses, so each is held to its form. */
function parseFileList(text: string): Map<string, Listed> {
  const rows = parseTable(text, ['file_id', 'label', 'split', 'batch_idx', 'archive_idx']);
  return new Map(
    rows.map((row) => {
      const id = parseSeamlessId(row.file_id)?.id;
      const [label, split] = [row.label, row.split].map(plainValue);
      const numbers = [row.batch_idx, row.archive_idx].map((cell) =>
        String(numberIn(cell)).padStart(4, '0'),
      );
      const archive = [label, split, ...numbers].join('/');
      const isAnnotated = [row.has_annotation_1p, row.has_annotation_3p].some((flag) =>
        /^(1|true)/i.test(flag),
      );
      if (id && /^\w+\/\w+\/\d+\/\d+$/.test(archive))
        return [id, { id, label, split, archive, isAnnotated }];
      throw new Error(
        `The row of ${quoted(row.file_id)} is not an id, a label, a split and two numbers; download the list again.`,
      );
    }),
  );
}
