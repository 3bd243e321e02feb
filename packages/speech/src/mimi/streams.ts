// Mimi between arrays on the host, in pieces of any length.
import { assertFinite, concat, paddedSlice, Resampler, SAMPLE_RATE } from '@dyad/audio';
import { scope, type Device, type Recording, type Shape } from '@dyad/core-tensor';
import type { Tensor, TensorData } from '@dyad/core-tensor';
import { FRAME_SAMPLES } from '../tower.js';
import type { MimiHalf } from './codec.js';
import type { Mimi } from './mimi.js';

/**
 * Frames in one pass, over all voices. More would make the products no faster, and the widest
 * tensor, at 1.5 MB a frame, must stay within WebGPU's default binding.
 */
export const PASS_FRAMES = 32;

/** Runs half of Mimi: a lone frame, as a live stream brings them, is replayed from a recording. */
class Passes<Output> {
  private single?: { input: Tensor; frame: Recording<Tensor> };
  private latest: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly device: Device,
    private readonly half: MimiHalf<Output>,
    private readonly pick: (output: Output) => Tensor,
  ) {}

  /** After all earlier work, so that a callback of a microphone need not wait for its last call. */
  inTurn<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const result = this.latest.then(work);
    this.latest = result.catch(() => {});
    return result;
  }

  run(frames: number, values: TensorData, shape: Shape): Promise<TensorData> {
    const { device } = this;
    const step = (input: Tensor): Tensor => this.pick(this.half.step(input));
    if (frames > 1) return scope(() => step(device.tensor(values, shape)).read<TensorData>());
    if (!this.single) {
      const input = device.tensor(values, shape).keep();
      this.single = { input, frame: device.record(() => step(input)) };
    }
    this.single.input.write(values);
    return this.single.frame.replay().read<TensorData>();
  }

  reset(): void {
    void this.inTurn(() => this.half.reset());
  }

  dispose(): void {
    for (const held of [this.single?.frame, this.single?.input, this.half]) held?.dispose();
  }
}

export interface EncodingOptions {
  /** Each is a voice of its own. 1 by default. */
  channels?: number;
  /** Mimi cannot hear that a rate is wrong, so any but its own 24 kHz must be named here. */
  sampleRate?: number;
}

/** Audio to codes. Calls take effect in their order, awaited or not. */
export class EncodingStream {
  private readonly passes;
  private readonly resamplers: Resampler[];
  private readonly framesPerPass: number;
  private readonly codebooks: number;
  /** Of each channel, what does not yet fill a frame. */
  private waiting: Float32Array[];

  /** @internal */
  constructor(mimi: Mimi, { channels = 1, sampleRate = SAMPLE_RATE }: EncodingOptions) {
    this.resamplers = Array.from({ length: channels }, () => new Resampler(sampleRate));
    this.waiting = this.resamplers.map(() => new Float32Array());
    this.framesPerPass = Math.ceil(PASS_FRAMES / channels);
    this.codebooks = mimi.config.codebooks;
    const encoder = mimi.encoder({ batch: channels, frames: this.framesPerPass });
    this.passes = new Passes(mimi.device, encoder, ({ codes }) => codes);
  }

  /** Takes equally many samples of each channel, and gives each the [frames, codebooks] that they complete. */
  async push(channels: readonly Float32Array[]): Promise<Int32Array[]> {
    const lengths = channels.map(({ length }) => length);
    if (lengths.length !== this.waiting.length || new Set(lengths).size > 1) {
      throw new Error(
        `The stream takes ${this.waiting.length} equally long channels, but got lengths [${lengths.join(', ')}].`,
      );
    }
    channels.forEach(assertFinite);
    return this.encode((resampler, channel) => resampler.push(channels[channel]), Math.floor);
  }

  /** Fills the last frame with silence and gives its codes. The stream is then as new. */
  end(): Promise<Int32Array[]> {
    const codes = this.encode((resampler) => resampler.flush(), Math.ceil);
    this.passes.reset();
    return codes;
  }

  dispose(): void {
    this.passes.dispose();
  }

  private encode(
    next: (resampler: Resampler, channel: number) => Float32Array,
    round: (frames: number) => number,
  ): Promise<Int32Array[]> {
    const audio = this.resamplers.map((each, i) => concat([this.waiting[i], next(each, i)]));
    const total = round(audio[0].length / FRAME_SAMPLES);
    this.waiting = audio.map((samples) => samples.slice(total * FRAME_SAMPLES));
    return this.passes.inTurn(() => this.run(audio, total));
  }

  private async run(audio: Float32Array[], total: number): Promise<Int32Array[]> {
    const codes = audio.map(() => new Int32Array(total * this.codebooks));
    for (let first = 0; first < total; first += this.framesPerPass) {
      const frames = Math.min(this.framesPerPass, total - first);
      const [start, length] = [first * FRAME_SAMPLES, frames * FRAME_SAMPLES];
      const input = concat(audio.map((samples) => paddedSlice(samples, start, length)));
      const found = await this.passes.run(frames, input, [audio.length, length]);
      const each = frames * this.codebooks;
      codes.forEach((channel, i) =>
        channel.set(found.subarray(i * each, (i + 1) * each), first * this.codebooks),
      );
    }
    return codes;
  }
}

/** One voice's codes to audio. Calls take effect in their order, awaited or not. */
export class DecodingStream {
  private readonly passes;
  private readonly config;

  /** @internal */
  constructor(mimi: Mimi) {
    this.config = mimi.config;
    this.passes = new Passes(mimi.device, mimi.decoder({ frames: PASS_FRAMES }), (audio) => audio);
  }

  /** [frames, codebooks] -> [frames * 1920] samples at 24 kHz */
  async push(codes: ArrayLike<number>): Promise<Float32Array> {
    const { codebooks, codebookSize } = this.config;
    const total = codes.length / codebooks;
    if (!Number.isInteger(total)) {
      throw new Error(`Mimi takes ${codebooks} codes for each frame, but got ${codes.length}.`);
    }
    const checked = Int32Array.from(codes, (code) => {
      if (Number.isInteger(code) && code >= 0 && code < codebookSize) return code;
      throw new Error(`Mimi's codes are integers from 0 to ${codebookSize - 1}, and not ${code}.`);
    });
    return this.passes.inTurn(() => this.run(checked, total));
  }

  /** Makes the stream as new, for another clip. */
  reset(): void {
    this.passes.reset();
  }

  dispose(): void {
    this.passes.dispose();
  }

  private async run(codes: Int32Array, total: number): Promise<Float32Array> {
    const { codebooks } = this.config;
    const audio = new Float32Array(total * FRAME_SAMPLES);
    for (let first = 0; first < total; first += PASS_FRAMES) {
      const frames = Math.min(PASS_FRAMES, total - first);
      const input = codes.subarray(first * codebooks, (first + frames) * codebooks);
      const samples = await this.passes.run(frames, input, [1, frames, codebooks]);
      audio.set(samples, first * FRAME_SAMPLES);
    }
    return audio;
  }
}
