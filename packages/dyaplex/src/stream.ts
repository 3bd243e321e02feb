import { CODEC_FPS, FeatureReader, FeatureWriter, FRAMES_PER_STEP } from '@dyad/rvq-vae';
import type { Motion } from '@dyad/smplx';
import {
  FRAME_SAMPLES,
  type SpeechOptions,
  type SpeechStream,
  type SpeechTower,
} from '@dyad/speech';
import type { SpeechAttention } from './attention.js';
import { FrameDecoder, type Mode, type Observation } from './decoder.js';
import type { DyaPlex } from './model.js';
import type { Sampling } from './sampling.js';
import { speechTowerFor } from './speech-tower.js';

export interface StreamOptions extends Sampling, Pick<SpeechOptions, 'words' | 'voice'> {
  /** `both` by default. */
  mode?: Mode;
  /** The tower that the model was trained with; `prosody` by default. */
  speech?: SpeechTower;
  /** Keeps people on their spot even if the codec could walk them about. */
  pinned?: boolean;
  /** Adds `attention` to each step's output. It changes no motion. */
  attention?: boolean;
}

/** 80 ms of a conversation. */
export interface StreamInput {
  /** 1,920 samples of each person at 24 kHz. */
  a: Float32Array;
  /** A tower that speaks makes B's voice itself, and needs none. */
  b?: Float32Array;
  /** In `agent` mode, A's two frames at 25 fps, facing +Z. Leave it out while there is no camera. */
  partner?: Motion;
  /** The camera sees the partner only above the waist. */
  upperBodyOnly?: boolean;
}

/** Two frames at 25 fps of each person who is generated. */
export interface StreamOutput {
  a?: Motion;
  b: Motion;
  /** The frame as the tower saw it: `[A] codes [B] codes`. */
  tokens: Int32Array;
  attention?: SpeechAttention;
  /** From a tower that speaks: B's next 1,920 samples, and what they add to B's words. */
  reply?: Float32Array;
  text?: string;
}

/** One conversation, live. Its memory is fixed when it opens; `dispose` frees it. */
export class MotionStream {
  private readonly mode: Mode;
  private readonly speech: SpeechStream;
  /** Stands in for B's voice, if the tower speaks. */
  private readonly silence: Float32Array | undefined;
  private readonly decoder: FrameDecoder;
  private readonly writer: FeatureWriter;
  private readonly readers: FeatureReader[];
  private stepping = false;
  private disposed = false;

  constructor(model: DyaPlex, options: StreamOptions = {}) {
    const { codec, tower } = model.config;
    const speech = speechTowerFor(tower, options.speech);
    this.mode = options.mode ?? 'both';
    this.silence = speech.speaks ? new Float32Array(FRAME_SAMPLES) : undefined;
    this.writer = new FeatureWriter(codec);
    const people = this.mode === 'both' ? 2 : 1;
    this.readers = Array.from({ length: people }, () => new FeatureReader(codec, options.pinned));
    this.decoder = new FrameDecoder(model, this.mode, speech.layers, options);
    try {
      const { seed, words, voice } = options;
      this.speech = speech.open({ seed, words, voice, keepOn: model.device });
    } catch (error) {
      this.decoder.dispose();
      throw error;
    }
  }

  async step(input: StreamInput): Promise<StreamOutput> {
    if (this.stepping) throw new Error('A stream takes one step at a time; await each step.');
    this.expectAlive();
    const own = this.silence ?? input.b;
    if (!own) throw new Error("This stream's tower only listens; give B's voice as `b`.");
    this.stepping = true;
    try {
      const partner = this.observe(input);
      const heard = await this.speech.step(input.a, own);
      const { features, ...frame } = await this.decoder.step(heard, partner);
      const size = features.length / this.readers.length;
      const [b, a] = this.readers
        .map((reader, i) => reader.read(features.subarray(i * size, (i + 1) * size)))
        .reverse();
      const { reply, text = '' } = heard;
      return { a, b, ...frame, ...(reply && { reply, text }) };
    } catch (error) {
      // Disposed of in mid-step, it would otherwise blame whichever tensor it missed first.
      this.expectAlive();
      throw error;
    } finally {
      this.stepping = false;
    }
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = true;
    this.speech.dispose?.();
    this.decoder.dispose();
  }

  private expectAlive(): void {
    if (this.disposed) throw new Error('The stream was disposed; open another.');
  }

  private observe({ partner, upperBodyOnly }: StreamInput): Observation | undefined {
    if (!partner) return undefined;
    if (this.mode !== 'agent') {
      throw new Error(
        "This stream generates A itself; open it with mode 'agent' to give A's motion.",
      );
    }
    if (partner.fps !== CODEC_FPS || partner.frames !== FRAMES_PER_STEP) {
      throw new Error(
        `A step takes ${FRAMES_PER_STEP} frames of the partner at ${CODEC_FPS} fps, not ${partner.frames} at ${partner.fps}.`,
      );
    }
    const { values, valid } = this.writer.write(partner);
    return {
      features: values,
      seen: valid[0] ? (upperBodyOnly ? 'upper body' : 'all') : 'nothing',
    };
  }
}
