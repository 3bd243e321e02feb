import { parseTurns, SAMPLE_RATE, VoiceActivityStream } from '@dyad/audio';
import {
  decodeVoices,
  openEncodedAudio,
  UnknownFormatError,
  type AudioSource,
} from '@dyad/audio/decode';
import { blaming, bytesOf } from '../files.js';
import { both } from '../people.js';
import { MAX_SECONDS, PEAK_RATE, Recorder, type Recording } from '../recording.js';

export interface Clip {
  name: string;
  /** A file, or the channels that the browser made of one, at `SAMPLE_RATE`. */
  sound: Blob | Float32Array[];
}

/** A file in none of dyad's own formats is left to the browser. */
export function isForeign(file: Blob): Promise<boolean> {
  return openEncodedAudio(file).then(
    () => false,
    (error) => error instanceof UnknownFormatError,
  );
}

/** Files as the voices of A and B, understood as `dyad animate` understands them. */
export async function listen(clips: Clip[], turnsFile?: File): Promise<Recording> {
  const turns = turnsFile && (await bytesOf(turnsFile).then(parseTurns).catch(blaming(turnsFile)));
  const voices = await decodeVoices(
    clips.map(({ name, sound }) => ({ name, open: () => open(sound) })),
    { turns },
  );
  checkLength(voices.duration);
  const [recorder, activity] = [new Recorder(), new VoiceActivityStream()];
  const size = SAMPLE_RATE / PEAK_RATE;
  for await (const chunk of voices) {
    for (let at = 0; at < chunk.a.length; at += size) {
      const piece = both((who) => chunk[who].subarray(at, at + size));
      const hops = activity.push(piece.a, piece.b);
      recorder.add(
        piece,
        both((who) => hops.some((hop) => hop[who].active)),
      );
    }
  }
  return recorder.finish(clips.map(({ name }) => name).join(' + '), voices.description);
}

async function open(sound: Clip['sound']): Promise<AudioSource> {
  const source = sound instanceof Blob ? await openEncodedAudio(sound) : sourceOf(sound);
  checkLength(source.duration);
  return source;
}

function sourceOf(channels: Float32Array[]): AudioSource {
  const { length } = channels[0];
  const chunks = {
    async *[Symbol.asyncIterator]() {
      for (let at = 0; at < length; at += SAMPLE_RATE)
        yield channels.map((channel) => channel.subarray(at, at + SAMPLE_RATE));
    },
  };
  const duration = length / SAMPLE_RATE;
  return { sampleRate: SAMPLE_RATE, channels: channels.length, duration, chunks };
}

function checkLength(seconds = 0): void {
  if (seconds > MAX_SECONDS + 1)
    throw new Error('The studio holds an hour at most; cut the recording, or use dyad animate.');
}
