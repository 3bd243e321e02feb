// The words, voice activity and annotations in a Seamless recording's `.json`.
import type { Interval } from '@dyad/audio';
import { z } from 'zod';
import { quoted } from './table.js';
import type { Annotation, Utterance } from './types.js';

const optionalNumber = z.number().nullish();
const interval = z.object({ start: z.number(), end: z.number() });
const word = z
  .object({ word: z.string(), start: optionalNumber, end: optionalNumber, score: optionalNumber })
  .transform(({ word: text, start, end, score }) => ({
    text,
    ...(start != null && end != null && { start, end }),
    ...(score != null && { score }),
  }));
const utterance = interval
  .extend({ transcript: z.string(), words: z.array(word).default([]) })
  .transform(({ transcript: text, ...rest }) => ({ ...rest, text }));
const annotation = z
  .object({ annotation: z.string(), start_ts: z.number(), end_ts: z.number() })
  .transform(({ annotation: text, start_ts: start, end_ts: end }) => ({ start, end, text }));

function parseJson(text: string): unknown {
  try {
    // Python writes a missing number as NaN, which JSON does not have.
    return JSON.parse(text.replace(/(?<=[^\\]":\s?)NaN\b/g, 'null'));
  } catch (cause) {
    throw new Error('The JSON is damaged or cut short; download it again.', { cause });
  }
}

export const parseJsonLines = (text: string): unknown[] =>
  text
    .split(/[\r\n]+/)
    .filter((line) => line.trim())
    .flatMap(parseJson);

/** Each list is checked when it is asked for, so that a bad one does not take the others with it. */
export class Notes {
  private readonly json: Record<string, unknown>;

  constructor(text: string) {
    const { data } = z.record(z.string(), z.unknown()).safeParse(parseJson(text));
    if (!data) throw new Error('The JSON is not an object; download it again.');
    this.json = data;
  }

  get transcript(): Utterance[] | undefined {
    return this.list('metadata:transcript', utterance);
  }

  get voiceActivity(): Interval[] | undefined {
    return this.list('metadata:vad', interval);
  }

  get annotations(): Record<string, Annotation[]> {
    const kinds = Object.keys(this.json).flatMap((key) => {
      const [group, kind] = key.split(':');
      const list = group === 'annotations' && this.list(key, annotation);
      return list ? [[kind, list]] : [];
    });
    return Object.fromEntries(kinds);
  }

  private list<T>(key: string, item: z.ZodType<T>): T[] | undefined {
    if (this.json[key] == null) return undefined;
    // Meta's downloader stores a file of one annotation as that annotation, and not as a list.
    return [this.json[key]].flat().map((entry, index) => {
      const { data, error } = item.safeParse(entry);
      if (data) return data;
      throw new Error(
        `In the JSON, entry ${index + 1} of ${quoted(key)} has no valid ${error?.issues[0].path.join('.') || 'fields'}; download it again.`,
      );
    });
  }
}
