// A recorded conversation, made ready for training.
import { detectSpeech, SAMPLE_RATE } from '@dyad/audio';
import { encodeCheckpoint } from '@dyad/core-tensor';
import {
  encodeFeatures,
  FeatureWriter,
  FRAMES_PER_STEP,
  type Codec,
  type Features,
} from '@dyad/rvq-vae';
import { toOwnFrame, type Motion } from '@dyad/smplx';
import { FRAME_SAMPLES, listenTo, type Speaker, type SpeechTower } from '@dyad/speech';
import type { DyaPlexConfig, TowerConfig } from './config.js';
import { WITHHELD } from './layout.js';
import type { Passage } from './loss.js';
import { speechTowerFor } from './speech-tower.js';

/** Two people's motion and audio over the same time, as `@dyad/dataset` reads them. */
export type Recorded = Record<'a' | 'b', { motion: Motion; audio: Float32Array }>;

/** All that training needs and that does not depend on a trained codec. */
export interface Example extends Omit<Passage, 'codes'> {
  /** A's and B's. */
  motion: Features[];
}

/** `speaker` is for a tower that is told B's words and voice. */
export async function prepareExample(
  recorded: Recorded,
  config: DyaPlexConfig,
  speechTower?: SpeechTower,
  speaker?: Speaker,
): Promise<Example> {
  const tower = speechTowerFor(config.tower, speechTower);
  const example = prepareMotion(recorded, config);
  const { shape, values } = speechStates(recorded, example.frames, config, tower, speaker);
  const speech = new Float32Array(shape[0] * shape[1] * shape[2]);
  let at = 0;
  for await (const state of values) speech.set(state, tower.width * at++);
  return { ...example, speech };
}

/** Block l hears layer l, so the layers past the last block are of no use. */
export const layersHeard = ({ blocks }: TowerConfig, { layers }: { layers: number }): number =>
  Math.min(blocks, layers);

/** An example's `speech`, one state at a time: a minute of PersonaPlex's is 390 MB. */
export function speechStates(
  { a, b }: Recorded,
  frames: number,
  config: DyaPlexConfig,
  tower: SpeechTower,
  speaker?: Speaker,
): { shape: number[]; values: AsyncIterable<Float32Array> } {
  const layers = layersHeard(config.tower, speechTowerFor(config.tower, tower));
  async function* values(): AsyncGenerator<Float32Array, void> {
    let left = frames;
    for await (const { states } of listenTo(tower, { a: a.audio, b: b.audio }, speaker)) {
      if (left-- === 0) return;
      yield* states.slice(0, layers);
    }
  }
  return { shape: [frames, layers, tower.width], values: values() };
}

/** All of an example that needs no speech tower. */
export function prepareMotion({ a, b }: Recorded, config: DyaPlexConfig): Omit<Example, 'speech'> {
  const features = [a, b].map(({ motion }) =>
    new FeatureWriter(config.codec).write(toOwnFrame(motion)),
  );
  const heard = Math.ceil(Math.max(a.audio.length, b.audio.length) / FRAME_SAMPLES);
  const frames = Math.min(heard, ...features.map(({ steps }) => steps));
  const talking = new Int32Array(frames * 2);
  const frameAt = (seconds: number): number => Math.round((seconds * SAMPLE_RATE) / FRAME_SAMPLES);
  Object.values(detectSpeech(a.audio, b.audio)).forEach((intervals, speaker) => {
    for (const { start, end } of intervals) {
      for (let f = frameAt(start); f < Math.min(frames, frameAt(end)); f++)
        talking[2 * f + speaker] = 1;
    }
  });
  const motion = features.map(({ steps, values, valid }) => ({
    steps: frames,
    values: values.subarray(0, (values.length / steps) * frames),
    valid: valid.subarray(0, frames),
  }));
  return { frames, motion, talking };
}

/** Invalid frames are withheld, not cut out, which would shear the motion from the audio. */
export async function tokenise({ motion, ...rest }: Example, codec: Codec): Promise<Passage> {
  return { ...rest, codes: await codesOf(motion, codec) };
}

async function codesOf(motion: readonly Features[], codec: Codec): Promise<Int32Array> {
  const [{ steps: frames }] = motion;
  const people = [];
  for (const { values } of motion) people.push(await encodeFeatures(codec, values));
  const slots = people[0].length / frames;
  const codes = new Int32Array(frames * 2 * slots).fill(WITHHELD);
  people.forEach((own, speaker) => {
    for (let frame = 0; frame < frames; frame++) {
      if (!motion[speaker].valid[frame]) continue;
      codes.set(own.subarray(frame * slots, (frame + 1) * slots), (2 * frame + speaker) * slots);
    }
  });
  return codes;
}

/** The file of A's and B's codes that both trainers read. `source` names the conversation. */
export async function encodeTokens(
  motion: readonly Features[],
  codec: Codec,
  source: string,
): Promise<Uint8Array> {
  const [{ steps }] = motion;
  const data = await codesOf(motion, codec);
  const codes = { shape: [steps, 2, data.length / steps / 2], data };
  return encodeCheckpoint({ kind: 'tokens', config: {}, data: source, tensors: { codes } });
}

/** The shard that both trainers read, to which `speech` may be added later. `source` names the conversation. */
export function encodeExample(
  example: Omit<Example, 'speech'> & Partial<Example>,
  { tower }: DyaPlexConfig,
  source: string,
): Uint8Array {
  const {
    frames,
    motion: [a, b],
    speech,
    talking,
  } = example;
  const values = new Float32Array(2 * a.values.length);
  values.set(a.values);
  values.set(b.values, a.values.length);
  const rows = FRAMES_PER_STEP * frames;
  const width = tower.speechWidth;
  return encodeCheckpoint({
    kind: 'example',
    config: { speechTower: tower.speechTower },
    data: source,
    tensors: {
      motion: { shape: [2, rows, a.values.length / rows], data: values },
      valid: { shape: [2, frames], data: Int32Array.from([...a.valid, ...b.valid]) },
      ...(speech && {
        speech: { shape: [frames, speech.length / frames / width, width], data: speech },
      }),
      talking: { shape: [frames, 2], data: talking },
    },
  });
}
