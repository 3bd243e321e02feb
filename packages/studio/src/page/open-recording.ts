import { SAMPLE_RATE } from '@dyad/audio';
import { transfer } from 'comlink';
import { blaming } from './files.js';
import type { Clip } from './jobs/listen.js';
import { withJobs } from './jobs/run.js';
import type { Recording } from './recording.js';

/** An .srt names no speakers, and is refused as turns and not as sound. */
const isTurns = ({ name }: File): boolean => /\.(rttm|vtt|srt)$/i.test(name);

/** One recording, one for each person in the order of their names, or a mix and its turns. */
export async function openRecording(files: File[], signal: AbortSignal): Promise<Recording> {
  const sounds = files
    .filter((file) => !isTurns(file))
    .sort((one, other) => one.name.localeCompare(other.name));
  if (sounds.length === 0 || files.length > 2)
    throw new Error('Open one recording, one for each person, or a mix together with its turns.');
  return withJobs(signal, async (jobs) => {
    const clips: Clip[] = [];
    for (const file of sounds) {
      const isForeign = await jobs.isForeign(file);
      const sound = isForeign ? await decodeInBrowser(file).catch(blaming(file)) : file;
      clips.push({ name: file.name, sound });
    }
    const buffers = clips.flatMap(({ sound }) =>
      sound instanceof Blob ? [] : sound.map(({ buffer }) => buffer),
    );
    return jobs.listen(transfer(clips, buffers), files.find(isTurns));
  });
}

/** M4A, WebM and video. Workers have no decoder for them. */
async function decodeInBrowser(file: File): Promise<Float32Array[]> {
  const context = new OfflineAudioContext(1, 1, SAMPLE_RATE);
  const audio = await context.decodeAudioData(await file.arrayBuffer()).catch((cause: unknown) => {
    throw new Error('This is not audio that the browser can read; try WAV, FLAC or MP3.', {
      cause,
    });
  });
  return Array.from({ length: audio.numberOfChannels }, (_, i) => audio.getChannelData(i).slice());
}
