import { decodeVoices, naming, type Voices } from '../decode/voices.js';
import { parseTurns } from '../parse-turns.js';
import type { Turns } from '../turns.js';
import { openFile } from './files.js';
import { openAudio } from './open-audio.js';

const MAX_TURNS_MEGABYTES = 50;

export interface VoicesOptions {
  /** Splits one mixed recording: parsed turns, or the path of an RTTM or WebVTT file. */
  turns?: Turns | string;
}

/** Opens one or two files as the voices of A and B, as `decodeVoices` does. */
export async function openVoices(
  paths: readonly string[],
  { turns }: VoicesOptions = {},
): Promise<Voices> {
  return decodeVoices(
    paths.map((path) => ({ name: path, open: () => openAudio(path) })),
    { turns: typeof turns === 'string' ? await readTurns(turns) : turns },
  );
}

function readTurns(path: string): Promise<Turns> {
  return naming(path, async () => {
    const file = await openFile(path);
    if (file.size > MAX_TURNS_MEGABYTES * 1e6) {
      throw new Error(
        `This is over ${MAX_TURNS_MEGABYTES} MB, too large for turns; give RTTM or WebVTT.`,
      );
    }
    return parseTurns(await file.read(0, file.size));
  });
}
