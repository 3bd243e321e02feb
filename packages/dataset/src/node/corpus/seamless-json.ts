// The words, voice activity and annotations in a Seamless recording's `.json`.
import type { Interval } from '@dyad/audio';
import { z } from 'zod';
import { quoted } from './table.js';
import type { Annotation, Utterance } from './types.js';

export interface Notes {
  transcript?: Utterance[];
  voiceActivity?: Interval[];
  annotations: Record<string, Annotation[]>;
}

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

export function parseNotes(text: string): Notes {
  const { data: json } = z.record(z.string(), z.unknown()).safeParse(parseJson(text));
  if (!json) throw new Error('The JSON is not an object; download it again.');
  const listOf = <T>(key: string, item: z.ZodType<T>): T[] | undefined => {
    if (json[key] == null) return undefined;
    // Meta's downloader stores a file of one annotation as that annotation, and not as a list.
    const { data, error } = z.array(item).safeParse([json[key]].flat());
    if (data) return data;
    const [place, ...fields] = error.issues[0].path;
    throw new Error(
      `In the JSON, entry ${Number(place) + 1} of ${quoted(key)} has no valid ${fields.join('.') || 'fields'}; download it again.`,
    );
  };
  const kinds = Object.keys(json).filter((key) => key.startsWith('annotations:'));
  return {
    transcript: listOf('metadata:transcript', utterance),
    voiceActivity: listOf('metadata:vad', interval),
    annotations: Object.fromEntries(
      kinds.flatMap((key) => {
        const list = listOf(key, annotation);
        return list ? [[key.slice('annotations:'.length), list]] : [];
      }),
    ),
  };
}
