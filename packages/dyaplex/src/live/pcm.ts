import { concat, Resampler } from '@dyad/audio';

/** Mono samples: from -1 to 1, as 16-bit integers, or as the little-endian bytes of those. */
export type Pcm = Float32Array | Int16Array | Uint8Array | ArrayBuffer;

/** Speech is synthesised a reply at a time. More than this is a sender that never stops. */
const MOST_QUEUED_SECONDS = 600;

/** Joins chunks of speech, cut anywhere and at any rate, into one stream at the context's rate. */
export class PcmStream {
  private source: { rate: number; resampler: Resampler } | undefined;
  /** A network cuts bytes where it likes, even through a sample. */
  private oddByte: number[] = [];

  constructor(private readonly rate: number) {}

  /** It follows `queued` seconds. A chunk that is refused changes nothing, so it can be sent again. */
  push(chunk: Pcm, rate: number, queued = 0): Float32Array {
    const { samples, oddByte = this.oddByte } = this.decode(chunk);
    // A little past full scale is common. Far past it is integers taken for floats, and deafening.
    if (!samples.every((sample) => Math.abs(sample) <= 4)) {
      throw new RangeError(
        'The speech has samples that are NaN or far outside -1 to 1; give 16-bit samples as an Int16Array.',
      );
    }
    const before = this.source;
    const source =
      before && before.rate === rate ? before : { rate, resampler: new Resampler(rate, this.rate) };
    const seconds = queued + samples.length / rate;
    if (seconds > MOST_QUEUED_SECONDS) {
      throw new RangeError(
        `That would queue ${seconds.toFixed(0)} s of speech, and ${MOST_QUEUED_SECONDS} s is the most; wait for \`queued\` to fall.`,
      );
    }
    this.source = source;
    this.oddByte = oddByte;
    const resampled = source.resampler.push(samples);
    return before && before !== source ? concat([before.resampler.flush(), resampled]) : resampled;
  }

  private decode(chunk: Pcm): { samples: Float32Array; oddByte?: number[] } {
    if (chunk instanceof Float32Array) return { samples: chunk };
    if (chunk instanceof Int16Array)
      return { samples: new Float32Array(chunk).map((x) => x / 32768) };
    if (chunk instanceof ArrayBuffer) return this.decode(new Uint8Array(chunk));
    if (!(chunk instanceof Uint8Array)) {
      throw new TypeError(
        'Speech must be a Float32Array, an Int16Array or bytes of 16-bit PCM; decode base64 or a compressed file first.',
      );
    }
    const bytes = new Uint8Array(this.oddByte.length + chunk.length);
    bytes.set(this.oddByte);
    bytes.set(chunk, this.oddByte.length);
    return {
      ...this.decode(new Int16Array(bytes.buffer, 0, Math.floor(bytes.length / 2))),
      oddByte: bytes.length % 2 ? [bytes[bytes.length - 1]] : [],
    };
  }
}
