// Files as the voices of A and B, understood as `dyad animate` understands them.
import {
  mixToMono,
  paddedSlice,
  parseTurns,
  SAMPLE_RATE,
  splitByTurns,
  StereoSurvey,
  VoiceActivityStream,
} from '@dyad/audio';
import { decodeAudio, openEncodedAudio, UnknownFormatError } from '@dyad/audio/decode';
import { transfer } from 'comlink';
import { blaming, bytesOf } from '../files.js';
import { both, type Both } from '../people.js';
import { MAX_SECONDS, PEAK_RATE, Recorder, type Recording } from '../recording.js';

/** A decoded file, at `SAMPLE_RATE`. */
export interface Clip {
  name: string;
  channels: Float32Array[];
}

function checkLength(seconds = 0): void {
  if (seconds > MAX_SECONDS + 1)
    throw new Error('The studio holds an hour at most; cut the recording, or use dyad animate.');
}

/** A file's channels, or nothing for a format that is left to the browser. */
export async function decode(file: Blob): Promise<Float32Array[] | undefined> {
  try {
    checkLength((await openEncodedAudio(file)).duration);
    const { channels } = await decodeAudio(file, SAMPLE_RATE);
    return transfer(
      channels,
      channels.map(({ buffer }) => buffer),
    );
  } catch (error) {
    if (error instanceof UnknownFormatError) return undefined;
    throw error;
  }
}

export async function listen(clips: Clip[], turns?: File): Promise<Recording> {
  const { description, ...voices } = await separate(clips, turns);
  const samples = Math.max(voices.a.length, voices.b.length);
  checkLength(samples / SAMPLE_RATE);
  const [recorder, activity] = [new Recorder(), new VoiceActivityStream()];
  const size = SAMPLE_RATE / PEAK_RATE;
  for (let at = 0; at < samples; at += size) {
    const chunk = both((who) => paddedSlice(voices[who], at, Math.min(size, samples - at)));
    const hops = activity.push(chunk.a, chunk.b);
    recorder.add(
      chunk,
      both((who) => hops.some((hop) => hop[who].active)),
    );
  }
  return recorder.finish(clips.map(({ name }) => name).join(' + '), description);
}

async function separate(
  [first, second]: Clip[],
  turnsFile?: File,
): Promise<Both<Float32Array> & { description: string }> {
  if (second) {
    const description = `Two files: A is ${first.name} and B is ${second.name}.`;
    return { a: monoOf(first), b: monoOf(second), description };
  }
  if (turnsFile) {
    const turns = await bytesOf(turnsFile).then(parseTurns).catch(blaming(turnsFile));
    const mix = monoOf(first);
    if (turns.a.intervals.every(({ start }) => start * SAMPLE_RATE >= mix.length))
      throw new Error(`${first.name} ends before the first turn; give its own turns, in seconds.`);
    const b = turns.b ? `B is ${turns.b.name}` : 'B listens';
    const description = `One mix, split by its turns: A is ${turns.a.name} and ${b}.`;
    return { ...splitByTurns(mix, turns), description };
  }
  const { name, channels } = first;
  if (channels.length > 2) {
    throw new Error(
      `${name} has ${channels.length} channels; export mono, or stereo with one speaker on each side.`,
    );
  }
  const one = channels.length === 1 ? channels[0] : sharedSound(channels);
  if (one)
    return { a: new Float32Array(), b: one, description: 'One voice: B speaks and A listens.' };
  return { a: channels[0], b: channels[1], description: 'A is the left channel, and B the right.' };
}

const monoOf = ({ channels }: Clip): Float32Array =>
  (channels.length === 2 && sharedSound(channels)) || mixToMono(channels);

/** The one sound that both channels hold, if they do. */
function sharedSound([left, right]: Float32Array[]): Float32Array | undefined {
  const survey = new StereoSurvey(SAMPLE_RATE);
  survey.push(left, right);
  const weights = survey.sharedSound();
  return weights && left.map((sample, i) => weights[0] * sample + weights[1] * right[i]);
}
