import type { SpeakerTurns, Turns } from './turns.js';
import type { Interval } from './voice-activity.js';

interface Turn extends Interval {
  speaker: string;
}

/** Comments and other records are skipped, but not a turn with debris in front of it. */
const SPEAKER_RECORD = /^(?![;#])\S*SPEAKER\b/i;
const TIMESTAMP = String.raw`((?:\d+:)?\d+:\d+(?:[.,]\d+)?)`;
const CUE_TIMING = new RegExp(String.raw`^${TIMESTAMP}\s*-->\s*${TIMESTAMP}(?:\s|$)`);
const VOICE_TAG = /<v(?:\.[^\s<>]*)?\s([^<>]*)>/gi;
/** A caption such as `[music]` or `(laughter)`, which is nobody's turn. */
const SOUND_CAPTION = /^(?:<[^<>]*>)*[[(♪]/;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', nbsp: ' ' };

/** Reads who speaks when from RTTM, or from WebVTT with voice tags, as text or as a file's bytes. */
export function parseTurns(file: string | Uint8Array): Turns {
  const text = typeof file === 'string' ? file : decodeText(file);
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  const isWebVtt = lines.some((line) => /^WEBVTT/i.test(line) || CUE_TIMING.test(line));
  const speakers = bySpeaker(isWebVtt ? parseWebVtt(lines) : parseRttm(lines));
  if (speakers.length === 0) {
    throw new Error(
      'The turns name no speaker; give RTTM with SPEAKER lines, or WebVTT with <v Name> voice tags.',
    );
  }
  if (speakers.length > 2) {
    const names = speakers.slice(0, 8).map(({ name }) => name);
    throw new Error(
      `The turns name ${speakers.length} speakers (${names.join(', ')}${speakers.length > 8 ? ', ...' : ''}); merge or remove all but two.`,
    );
  }
  return { a: speakers[0], b: speakers.at(1) };
}

/** UTF-8, or the UTF-16 of Windows, Praat and spreadsheets, which a byte-order mark announces. */
export function decodeText(bytes: Uint8Array): string {
  const encoding = bytes[0] === 0xff ? 'utf-16le' : bytes[0] === 0xfe ? 'utf-16be' : 'utf-8';
  return new TextDecoder(encoding).decode(bytes);
}

/** `SPEAKER <recording> <channel> <start> <duration> <NA> <NA> <name> <NA> <NA>` */
function parseRttm(lines: string[]): Turn[] {
  const recordings = new Set<string>();
  const turns = lines.flatMap((line, index) => {
    const fields = line.replace(/\s+(?:;;|#\s).*/, '').split(/\s+/);
    if (!SPEAKER_RECORD.test(line)) return [];
    const [start, duration] = [toNumber(fields[3]), toNumber(fields[4])];
    // A name with spaces spills over into more fields.
    const nameFields = fields.slice(7, Math.max(8, fields.length - 2));
    const speaker = nameFields.filter((field) => !/^<NA>$/i.test(field)).join(' ');
    if (!(start >= 0 && duration >= 0 && Number.isFinite(start + duration) && speaker)) {
      throw new Error(
        `Line ${index + 1} of the turns is not RTTM; write "SPEAKER recording 1 start duration <NA> <NA> name", in seconds.`,
      );
    }
    recordings.add(fields[1].toLowerCase());
    return [{ speaker, start, end: start + duration }];
  });
  if (recordings.size > 1) {
    const [first, second] = recordings;
    throw new Error(
      `The turns cover ${recordings.size} recordings, among them ${first} and ${second}; keep the lines of one.`,
    );
  }
  return turns;
}

function parseWebVtt(lines: string[]): Turn[] {
  const cues: (Interval & { line: number; text: string; speakers: string[] })[] = [];
  let inComment = false;
  lines.forEach((line, index) => {
    const opensBlock = !lines[index - 1];
    if (opensBlock) inComment = /^(?:NOTE|STYLE|REGION)(?:\s|$)/i.test(line);
    const timing = CUE_TIMING.exec(line);
    if (timing) {
      const [start, end] = timing.slice(1).map(toSeconds);
      if (end < start) {
        throw new Error(`The cue on line ${index + 1} ends before it starts; correct its times.`);
      }
      cues.push({ start, end, line: index + 1, text: lines[index + 1] ?? '', speakers: [] });
      inComment = false;
    } else if (!inComment) {
      if (/^[\d-].*-->/.test(line)) {
        throw new Error(
          `Line ${index + 1} of the turns is not a cue's times; write "00:01.000 --> 00:02.500".`,
        );
      }
      const names = [...line.matchAll(VOICE_TAG)].map((tag) => voiceName(tag[1]));
      cues.at(-1)?.speakers.push(...names.filter((name) => name !== ''));
    }
  });
  const turns = cues.flatMap(({ start, end, speakers }) =>
    speakers.map((speaker) => ({ speaker, start, end })),
  );
  const untagged = cues.find(
    ({ speakers, text }) => speakers.length === 0 && text && !SOUND_CAPTION.test(text),
  );
  if (untagged && turns.length > 0) {
    throw new Error(`The cue on line ${untagged.line} names no speaker; start it with <v Name>.`);
  }
  return turns;
}

function voiceName(annotation: string): string {
  return annotation
    .replace(/&(amp|lt|gt|nbsp);/g, (_, entity: string) => ENTITIES[entity])
    .replace(/\s+/g, ' ')
    .trim();
}

function toNumber(field: string | undefined): number {
  return Number(field?.replace(',', '.'));
}

function toSeconds(timestamp: string): number {
  return timestamp.split(':').reduce((seconds, part) => seconds * 60 + toNumber(part), 0);
}

/** In the order in which they first talk, each with overlapping turns joined. */
function bySpeaker(turns: Turn[]): SpeakerTurns[] {
  const speakers = new Map<string, SpeakerTurns>();
  for (const { speaker, start, end } of turns.toSorted((x, y) => x.start - y.start)) {
    if (end === start) continue;
    const key = speaker.normalize().toLowerCase();
    const own = speakers.get(key) ?? { name: speaker, intervals: [] };
    speakers.set(key, own);
    const last = own.intervals.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else own.intervals.push({ start, end });
  }
  return [...speakers.values()];
}
