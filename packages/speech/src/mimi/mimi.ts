import { paddedSlice, resample, SAMPLE_RATE } from '@dyad/audio';
import type { Device } from '@dyad/core-tensor';
import type { ModelFiles } from '../files/model-files.js';
import { FRAME_SAMPLES } from '../tower.js';
import { decoder, encoder, type MimiDecoder, type MimiEncoder } from './codec.js';
import type { MimiConfig } from './config.js';
import { Memory, type StepSizes } from './memory.js';
import { DecodingStream, EncodingStream, PASS_FRAMES, type EncodingOptions } from './streams.js';
import { loadWeights, type MimiOptions, type MimiWeights } from './weights.js';

/** Kyutai's speech codec: 24 kHz audio to 12.5 frames of codes a second, and back, causally. */
export class Mimi {
  readonly config: MimiConfig;

  private constructor(
    readonly device: Device,
    private readonly weights: MimiWeights,
  ) {
    this.config = weights.config;
  }

  /** From the files of `kyutai/mimi`, of Moshi or of PersonaPlex, as they are published. */
  static async load(device: Device, files: ModelFiles, options: MimiOptions = {}): Promise<Mimi> {
    return new Mimi(device, await loadWeights(device, files, options));
  }

  /** Whole mono clips of any lengths -> for each, [ceil(seconds * 12.5), codebooks]. */
  async encode(clips: readonly Float32Array[], sampleRate = SAMPLE_RATE): Promise<Int32Array[]> {
    const queue = clips
      .map((clip) => (sampleRate === SAMPLE_RATE ? clip : resample(clip, sampleRate)))
      .map((samples, index) => ({ samples, index, frames: framesIn(samples) }))
      .sort((a, b) => b.frames - a.frames);
    const codes: Int32Array[] = [];
    for (let next = 0; next < queue.length;) {
      // Short clips share a pass. Padding follows each clip's end, where no frame of it can hear.
      const { frames } = queue[next];
      const room = Math.max(1, Math.floor(PASS_FRAMES / Math.max(1, frames)));
      const batch = queue.slice(next, (next += room));
      const padded = batch.map(({ samples }) => paddedSlice(samples, 0, frames * FRAME_SAMPLES));
      const stream = this.encoding({ channels: batch.length });
      const found = await stream.push(padded).finally(() => stream.dispose());
      batch.forEach((clip, i) => {
        codes[clip.index] = found[i].slice(0, clip.frames * this.config.codebooks);
      });
    }
    return codes;
  }

  /** A whole clip's [frames, codebooks] -> [frames * 1920] samples at 24 kHz. */
  async decode(codes: ArrayLike<number>): Promise<Float32Array> {
    const stream = this.decoding();
    return stream.push(codes).finally(() => stream.dispose());
  }

  /** For audio that comes in pieces: a microphone, or a file too long to hold. */
  encoding(options: EncodingOptions = {}): EncodingStream {
    return new EncodingStream(this, options);
  }

  decoding(): DecodingStream {
    return new DecodingStream(this);
  }

  /** The encoder from tensors to tensors, to build on. */
  encoder(sizes: StepSizes = {}): MimiEncoder {
    return encoder(new Memory(this.device, sizes), this.weights.encoder, this.config);
  }

  decoder(sizes: StepSizes = {}): MimiDecoder {
    if (!this.weights.decoder) {
      throw new Error('This Mimi cannot decode: load it without `decoder: false`.');
    }
    return decoder(new Memory(this.device, sizes), this.weights.decoder, this.config);
  }

  /** Frees the weights. Streams are disposed on their own. */
  dispose(): void {
    this.weights.dispose();
  }
}

const framesIn = ({ length }: Float32Array): number => Math.ceil(length / FRAME_SAMPLES);
