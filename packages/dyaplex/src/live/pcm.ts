import { concat, Resampler } from '@dyad/audio';

/** Mono samples: from -1 to 1, as 16-bit integers, or as the little-endian bytes of those. */
export type Pcm = Float32Array | Int16Array | Uint8Array | ArrayBuffer;

/** Joins chunks of speech, cut anywhere and at any rate, into one stream at the context's rate. */
export class PcmStream {
  private source: { rate: number; resampler: Resampler } | undefined;
  /** A network cuts bytes where it likes, even through a sample. */
  private oddByte: number[] = [];

  constructor(private readonly rate: number) {}

  push(chunk: Pcm, rate: number): Float32Array {
    const samples = this.toFloats(chunk);
    // A little past full scale is common. Far past it is integers taken for floats, and deafening.
    if (!samples.every((sample) => Math.abs(sample) <= 4)) {
      throw new RangeError(
        'The speech has samples that are NaN or far outside -1 to 1; give 16-bit samples as an Int16Array.',
      );
    }
    if (this.source && this.source.rate === rate) return this.source.resampler.push(samples);
    const resampler = new Resampler(rate, this.rate);
    const tail = this.source?.resampler.flush() ?? new Float32Array();
    this.source = { rate, resampler };
    return concat([tail, resampler.push(samples)]);
  }

  private toFloats(chunk: Pcm): Float32Array {
    if (chunk instanceof Float32Array) return chunk;
    if (chunk instanceof Int16Array) return new Float32Array(chunk).map((x) => x / 32768);
    if (chunk instanceof ArrayBuffer) return this.toFloats(new Uint8Array(chunk));
    if (!(chunk instanceof Uint8Array)) {
      throw new TypeError(
        'Speech must be a Float32Array, an Int16Array or bytes of 16-bit PCM; decode base64 or a compressed file first.',
      );
    }
    const bytes = new Uint8Array(this.oddByte.length + chunk.length);
    bytes.set(this.oddByte);
    bytes.set(chunk, this.oddByte.length);
    this.oddByte = bytes.length % 2 ? [bytes[bytes.length - 1]] : [];
    return this.toFloats(new Int16Array(bytes.buffer, 0, Math.floor(bytes.length / 2)));
  }
}
