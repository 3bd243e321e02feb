// What the recordings of every layout share. Each layout adds how its other files are read.
import { extname } from 'node:path';
import { type Interval, mixToMono, SAMPLE_RATE } from '@dyad/audio';
import {
  type AudioClip,
  type AudioSource,
  decodeAudio,
  EmptyAudioError,
  openEncodedAudio,
} from '@dyad/audio/decode';
import { type Motion, NpzArchive, type NumberArray } from '@dyad/smplx';
import { blaming, type RecordingError } from './problems.js';
import type { StoredFile } from './stored-file.js';
import type { Annotation, ReadOptions, Recording, Utterance, VideoFacts } from './types.js';

export interface Tracks {
  motion: StoredFile;
  audio: StoredFile;
}

export abstract class StoredRecording<Files extends Tracks = Tracks> implements Recording {
  participant?: string;
  personality?: Record<string, number>;

  constructor(
    readonly id: string,
    readonly files: Files,
  ) {}

  get paths(): string[] {
    return [...new Set(Object.values(this.files).map(({ path }: StoredFile) => path))];
  }

  protected abstract readMotion(file: StoredFile, options: ReadOptions): Promise<Motion>;

  motion(options: ReadOptions = {}): Promise<Motion> {
    return blaming(this.id, this.files.motion, (file) => this.readMotion(file, options));
  }

  audio(): Promise<Float32Array> {
    return this.withAudio(new Float32Array(), async (file) =>
      mixToMono((await this.decode(file)).channels),
    );
  }

  /** How long the sound lasts, by its header. Damage is for `audio` to report, and gives 0 here. */
  async seconds(): Promise<number> {
    return (await openEncodedAudio(this.files.audio).catch(() => undefined))?.duration ?? 0;
  }

  /** Goes through the whole sound, as `audio` does, but keeps none of it. */
  listen(): Promise<{ seconds: number; isSilent: boolean }> {
    return this.withAudio({ seconds: 0, isSilent: true }, async (file) => {
      const { sampleRate, chunks } = await this.stream(file);
      let [samples, isSilent] = [0, true];
      for await (const channels of chunks) {
        samples += channels[0].length;
        isSilent &&= channels.every(isSilence);
      }
      return { seconds: samples / sampleRate, isSilent };
    });
  }

  async features(keys: readonly string[]): Promise<Record<string, NumberArray>> {
    if (extname(this.files.motion.name).toLowerCase() !== '.npz') return {};
    return blaming(this.id, this.files.motion, async (file) => {
      const arrays = new NpzArchive(await file.bytes());
      const present = keys.filter((key) => arrays.has(key));
      return Object.fromEntries(present.map((key) => [key, arrays.numbers(key)]));
    });
  }

  async video(): Promise<VideoFacts | undefined> {
    return undefined;
  }

  async transcript(): Promise<Utterance[] | undefined> {
    return undefined;
  }

  async voiceActivity(): Promise<Interval[] | undefined> {
    return undefined;
  }

  async annotations(): Promise<Record<string, Annotation[]>> {
    return {};
  }

  /** What is odd about the files that training can do without. */
  async oddities(): Promise<string[]> {
    const reads = await Promise.allSettled([this.transcript(), this.annotations()]);
    const failures = reads.flatMap((read) => (read.status === 'rejected' ? read.reason : []));
    return [...new Set(failures.map(({ reason }: RecordingError) => reason))];
  }

  protected decode(file: StoredFile): Promise<AudioClip> {
    return decodeAudio(file, SAMPLE_RATE);
  }

  protected stream(file: StoredFile): Promise<AudioSource> {
    return openEncodedAudio(file);
  }

  /** Reads a file that the recording need not have. */
  protected async optional<T>(
    file: StoredFile | undefined,
    parse: (text: string) => T,
  ): Promise<T | undefined> {
    return file && blaming(this.id, file, async () => parse(await file.text()));
  }

  private withAudio<T>(ifEmpty: T, read: (file: StoredFile) => Promise<T>): Promise<T> {
    return blaming(this.id, this.files.audio, (file) =>
      read(file).catch((error: unknown) => {
        if (error instanceof EmptyAudioError) return ifEmpty;
        throw error;
      }),
    );
  }
}

/** Nothing above the last bit of a 16-bit recording. */
export const isSilence = (samples: Float32Array): boolean =>
  samples.every((sample) => Math.abs(sample) < 1.5 / 2 ** 15);
