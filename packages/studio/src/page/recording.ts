import { encodePcm16, SAMPLE_RATE, wavHeader, type Interval } from '@dyad/audio';
import { both, PEOPLE, type Both } from './people.js';

export const MAX_SECONDS = 3600;
/** The samples under one of an outline's peaks: 40 ms. */
const PEAK_SAMPLES = 960;
export const PEAK_RATE = SAMPLE_RATE / PEAK_SAMPLES;

const LOOSE_CHUNKS = 500;

/** What a timeline shows of a conversation. */
export interface Outline {
  seconds: number;
  /** The largest sample of each 40 ms. */
  peaks: Both<number[]>;
  speech: Both<Interval[]>;
}

/** A conversation's sound. It is kept as WAV blobs, which a browser holds outside the page's memory. */
export interface Recording extends Outline {
  name: string;
  /** How the input was understood. */
  description: string;
  samples: number;
  voices: Both<Blob>;
  /** Both together, to listen to. */
  mix: Blob;
}

/** Gathers a conversation as it is heard, from a file or live. */
export class Recorder {
  private samples = 0;
  private readonly peaks = both((): number[] => []);
  private readonly speech = both((): Interval[] => []);
  private readonly pcm: Record<'a' | 'b' | 'mix', BlobPart[]> = { a: [], b: [], mix: [] };

  /** It goes on growing with each `add`. */
  get outline(): Outline {
    return { seconds: this.samples / SAMPLE_RATE, peaks: this.peaks, speech: this.speech };
  }

  /** Each chunk but the last is a multiple of 40 ms. */
  add(voices: Both<Float32Array>, talking: Both<boolean>): void {
    const start = this.samples / SAMPLE_RATE;
    this.samples += voices.a.length;
    const end = this.samples / SAMPLE_RATE;
    const mix = voices.a.map((a, i) => a + voices.b[i]);
    append(this.pcm.mix, mix);
    for (const who of PEOPLE) {
      const voice = voices[who];
      append(this.pcm[who], voice);
      for (let at = 0; at < voice.length; at += PEAK_SAMPLES) {
        const span = voice.subarray(at, at + PEAK_SAMPLES);
        this.peaks[who].push(span.reduce((peak, sample) => Math.max(peak, Math.abs(sample)), 0));
      }
      if (!talking[who]) continue;
      const last = this.speech[who].at(-1);
      if (last?.end === start) last.end = end;
      else this.speech[who].push({ start, end });
    }
  }

  finish(name: string, description: string): Recording {
    const { samples, pcm } = this;
    const wav = (parts: BlobPart[]): Blob =>
      new Blob([wavHeader(samples) as BlobPart, ...parts], { type: 'audio/wav' });
    const voices = both((who) => wav(pcm[who]));
    return { ...this.outline, name, description, samples, voices, mix: wav(pcm.mix) };
  }
}

/** Chunks are handed over to a blob now and then, or an hour would hold half a gigabyte. */
function append(parts: BlobPart[], samples: Float32Array): void {
  parts.push(encodePcm16([samples]) as BlobPart);
  if (parts.length >= LOOSE_CHUNKS) parts.push(new Blob(parts.splice(0)));
}

/** Samples `start` up to `end` of one of a recording's voices. */
export async function readVoice(voice: Blob, start: number, end: number): Promise<Float32Array> {
  const header = wavHeader(0).length;
  const pcm = new Int16Array(await voice.slice(header + 2 * start, header + 2 * end).arrayBuffer());
  return new Float32Array(pcm).map((sample) => sample / 32768);
}
