// Which of a recording's sounds is A, and which is B.
import { Resampler } from '../resample.js';
import { concat, mixToMono, paddedSlice, SAMPLE_RATE } from '../samples.js';
import { StereoSurvey } from '../stereo.js';
import { splitByTurns, type Turns } from '../turns.js';
import { repeatable, type AudioSource } from './source.js';

/** 0.96 s: a whole number of feature hops and of a speech tower's steps. */
const CHUNK_SAMPLES = 23_040;

export type VoiceLayout = 'two-files' | 'two-channels' | 'one-speaker' | 'turns';

/** Equally many samples of each person, at `SAMPLE_RATE`. */
export interface VoiceChunk {
  a: Float32Array;
  b: Float32Array;
}

/** A conversation, in chunks of 23,040 samples but for the last. Every loop starts from the top. */
export interface Voices extends AsyncIterable<VoiceChunk> {
  layout: VoiceLayout;
  /** One sentence that tells the user how the input was understood. */
  description: string;
  /** The exact length of each voice, in samples at `SAMPLE_RATE`. */
  samples: number;
  /** The same in seconds. */
  duration: number;
}

export interface NamedAudio {
  /** For the description, and for errors. */
  name: string;
  open(): Promise<AudioSource>;
}

/**
 * One or two recordings as the voices of A and B; `turns` split one mix. Each is read through once
 * first, so a fault anywhere in it is found before any work is done. Errors begin with its name.
 */
export async function decodeVoices(
  recordings: readonly NamedAudio[],
  { turns }: { turns?: Turns } = {},
): Promise<Voices> {
  const { length } = recordings;
  if (length < 1 || length > 2) {
    throw new Error(`Got ${length} recordings; give one, or one for each of two speakers.`);
  }
  const [first, second] = recordings;
  if (length === 1) return separate(first, turns);
  if (turns) {
    throw new Error('Turns split one mixed recording; give either the turns or two files.');
  }
  const a = await naming(first.name, async () => survey(await first.open()));
  const b = await naming(second.name, async () => survey(await second.open()));
  const description = `Two files, two speakers: A is ${first.name} and B is ${second.name}.`;
  return voices('two-files', description, Math.max(a.samples, b.samples), () =>
    pair(mono(a), mono(b)),
  );
}

async function separate(audio: NamedAudio, turns?: Turns): Promise<Voices> {
  const { name } = audio;
  const recording = await naming(name, async () => {
    const source = await audio.open();
    if (source.channels > 2) {
      throw new Error(
        `The recording has ${source.channels} channels; export mono, or stereo with one speaker on each side.`,
      );
    }
    return survey(source);
  });
  const { source, samples, sharedSound } = recording;

  if (turns) {
    if (turns.a.intervals.every(({ start }) => start * SAMPLE_RATE >= samples)) {
      throw new Error(
        `${name}: The recording ends before the first turn; give its own turns, in seconds.`,
      );
    }
    const b = turns.b ? `B is ${turns.b.name}` : 'B listens';
    // No error, as the recording may be an excerpt. But the turns may be another's, or in milliseconds.
    const end = Math.max(...[turns.a, turns.b].map((own) => own?.intervals.at(-1)?.end ?? 0));
    const seconds = samples / SAMPLE_RATE;
    const overrun =
      end > seconds + 1
        ? `, but the turns go on to ${end.toFixed(1)} s and the recording ends at ${seconds.toFixed(1)} s`
        : '';
    const description = `One mix, split by its turns: A is ${turns.a.name} and ${b}${overrun}.`;
    return voices('turns', description, samples, async function* () {
      let offset = 0;
      for await (const [mix] of mono(recording)) {
        yield splitByTurns(mix, turns, offset);
        offset += mix.length;
      }
    });
  }
  if (source.channels === 2 && !sharedSound) {
    const description = 'Two channels, two speakers: A is on the left and B is on the right.';
    return voices('two-channels', description, samples, async function* () {
      for await (const [a, b] of resampled(source, 2, (chunk) => chunk)) yield { a, b };
    });
  }
  const reason = sharedSound ? 'Both channels hold the same sound' : 'The recording is mono';
  const description = `${reason}, so it is one speaker and a listener: B speaks and A listens.`;
  return voices('one-speaker', description, samples, async function* () {
    for await (const [b] of mono(recording)) yield { a: new Float32Array(b.length), b };
  });
}

function voices(
  layout: VoiceLayout,
  description: string,
  samples: number,
  start: () => AsyncIterator<VoiceChunk>,
): Voices {
  return { layout, description, samples, duration: samples / SAMPLE_RATE, ...repeatable(start) };
}

interface Recording {
  source: AudioSource;
  /** At `SAMPLE_RATE`. */
  samples: number;
  /** The weights of left and right, for stereo that holds one sound. */
  sharedSound?: [number, number];
}

async function survey(source: AudioSource): Promise<Recording> {
  const stereo = source.channels === 2 ? new StereoSurvey(source.sampleRate) : undefined;
  let frames = 0;
  for await (const [left, right] of source.chunks) {
    stereo?.push(left, right);
    frames += left.length;
  }
  const samples = Math.ceil((frames * SAMPLE_RATE) / source.sampleRate);
  return { source, samples, sharedSound: stereo?.sharedSound() };
}

function mono({ source, sharedSound }: Recording): AsyncGenerator<Float32Array[]> {
  return resampled(source, 1, (chunk) => {
    if (!sharedSound) return [mixToMono(chunk)];
    const [left, right] = chunk;
    const mix = new Float32Array(left.length);
    for (let i = 0; i < mix.length; i++)
      mix[i] = sharedSound[0] * left[i] + sharedSound[1] * right[i];
    return [mix];
  });
}

/** The `count` channels that `pick` makes of a source, at `SAMPLE_RATE` and in even chunks. */
async function* resampled(
  source: AudioSource,
  count: number,
  pick: (chunk: Float32Array[]) => Float32Array[],
): AsyncGenerator<Float32Array[]> {
  const resamplers = Array.from({ length: count }, () => new Resampler(source.sampleRate));
  let held: Float32Array[] = resamplers.map(() => new Float32Array(0));
  function* take(fresh: Float32Array[], atLeast: number): Generator<Float32Array[]> {
    held = held.map((samples, i) => concat([samples, fresh[i]]));
    while (held[0].length >= atLeast) {
      yield held.map((samples) => samples.slice(0, CHUNK_SAMPLES));
      held = held.map((samples) => samples.subarray(CHUNK_SAMPLES));
    }
  }
  for await (const chunk of source.chunks) {
    const fresh = pick(chunk).map((samples, i) => resamplers[i].push(samples));
    yield* take(fresh, CHUNK_SAMPLES);
  }
  const tails = resamplers.map((resampler) => resampler.flush());
  yield* take(tails, 1);
}

/** Two evenly chunked voices side by side, the shorter continued with silence. */
async function* pair(
  ...streams: [AsyncGenerator<Float32Array[]>, AsyncGenerator<Float32Array[]>]
): AsyncGenerator<VoiceChunk> {
  try {
    for (;;) {
      const next = await Promise.all(streams.map((stream) => stream.next()));
      const [a, b] = next.map((chunk) => (chunk.done ? new Float32Array(0) : chunk.value[0]));
      const length = Math.max(a.length, b.length);
      if (length === 0) return;
      yield { a: paddedSlice(a, 0, length), b: paddedSlice(b, 0, length) };
    }
  } finally {
    await Promise.all(streams.map((stream) => stream.return(undefined)));
  }
}

export async function naming<T>(name: string, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (cause) {
    throw new Error(`${name}: ${(cause as Error).message}`, { cause });
  }
}
