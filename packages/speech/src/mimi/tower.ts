import { assertFinite, concat } from '@dyad/audio';
import { reshape, scope, slice, transpose, type Tensor } from '@dyad/core-tensor';
import { FRAME_SAMPLES, type SpeechFrame, type SpeechStream, type SpeechTower } from '../tower.js';
import { inSteps, type ChunkedVoices, type Voices } from '../voices.js';
import type { Encoded } from './codec.js';
import type { Mimi } from './mimi.js';
import { PASS_FRAMES } from './streams.js';

export interface MimiTower extends SpeechTower {
  /** The frames of a whole recording, many to a pass, which is quicker than a stream's steps. */
  extract(voices: Voices | ChunkedVoices): AsyncGenerator<SpeechFrame, void>;
}

/**
 * Mimi's encoder as a speech tower. A layer's state is A's and then B's, each as that layer of the
 * transformer leaves it at the end of the frame. The tokens are A's codes and then B's.
 */
export function mimiTower(mimi: Mimi): MimiTower {
  const { layers, width } = mimi.config;
  return {
    name: 'mimi',
    layers,
    width: 2 * width,
    open: ({ keepOn } = {}) => openStream(mimi, keepOn === mimi.device),
    extract: (voices) => extract(mimi, voices),
  };
}

/** The tokens and then each layer's states, all [frames, 2 voices, ...]. */
function byFrame({ codes, states }: Encoded): Tensor[] {
  const [voices, frames] = codes.shape;
  const laterSteps = states.map((state) => slice(reshape(state, [voices, frames, 2, -1]), 2, 1));
  return [codes, ...laterSteps].map((each) => transpose(each, 0));
}

function openStream(mimi: Mimi, keepsStates: boolean): SpeechStream {
  const { device } = mimi;
  const encoder = mimi.encoder({ batch: 2 });
  const audio = device.zeros([2, FRAME_SAMPLES]).keep();
  const frame = device.record(() => byFrame(encoder.step(audio)).map((x) => reshape(x, [-1])));
  return {
    async step(a, b) {
      if (a.length !== FRAME_SAMPLES || b.length !== FRAME_SAMPLES) {
        throw new Error(
          `A step takes ${FRAME_SAMPLES} samples of each speaker at 24 kHz, not ${a.length} and ${b.length}.`,
        );
      }
      audio.write(join([{ a, b }]));
      const [codes, ...states] = frame.replay();
      const [tokens, ...read] = await device.read([codes, ...(keepsStates ? [] : states)]);
      return {
        tokens: tokens as Int32Array,
        states: read as Float32Array[],
        ...(keepsStates && { deviceStates: states }),
      };
    },
    dispose: () => [frame, audio, encoder].forEach((held) => held.dispose()),
  };
}

async function* extract(mimi: Mimi, voices: Voices | ChunkedVoices): AsyncGenerator<SpeechFrame> {
  const { device } = mimi;
  const frames = PASS_FRAMES / 2;
  const encoder = mimi.encoder({ batch: 2, frames });

  async function pass(steps: Voices[]): Promise<SpeechFrame[]> {
    const shape = [2, steps.length * FRAME_SAMPLES];
    const parts = await scope(() =>
      device.read(byFrame(encoder.step(device.tensor(join(steps), shape)))),
    );
    return steps.map((_, i) => {
      const [tokens, ...states] = parts.map((part) => {
        const size = part.length / steps.length;
        return part.slice(i * size, (i + 1) * size);
      });
      return { tokens: tokens as Int32Array, states: states as Float32Array[] };
    });
  }

  try {
    const waiting: Voices[] = [];
    for await (const step of inSteps(voices)) {
      if (waiting.push(step) === frames) yield* await pass(waiting.splice(0));
    }
    if (waiting.length > 0) yield* await pass(waiting);
  } finally {
    encoder.dispose();
  }
}

/** [2 voices, samples] */
function join(steps: Voices[]): Float32Array {
  const audio = concat([...steps.map(({ a }) => a), ...steps.map(({ b }) => b)]);
  assertFinite(audio);
  return audio;
}
