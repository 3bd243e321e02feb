import { assertFinite, concat } from '@dyad/audio';
import { reshape, slice, type Tensor } from '@dyad/core-tensor';
import { FRAME_SAMPLES, type SpeechStream, type SpeechTower } from '../tower.js';
import type { Mimi } from './mimi.js';

/**
 * Mimi's encoder as a speech tower. A layer's state is A's and then B's, each as that layer of the
 * transformer leaves it at the end of the frame. The tokens are A's codes and then B's.
 */
export function mimiTower(mimi: Mimi): SpeechTower {
  const { layers, width } = mimi.config;
  return {
    name: 'mimi',
    layers,
    width: 2 * width,
    open: ({ keepOn } = {}) => openStream(mimi, keepOn === mimi.device),
  };
}

function openStream(mimi: Mimi, keepsStates: boolean): SpeechStream {
  const { device } = mimi;
  const encoder = mimi.encoder({ batch: 2 });
  const audio = device.zeros([2, FRAME_SAMPLES]).keep();
  const frame = device.record(() => {
    const { codes, states } = encoder.step(audio);
    const latest = (state: Tensor): Tensor => reshape(slice(state, 1, -1), [-1]);
    return { codes, states: states.map(latest) };
  });
  return {
    async step(a, b) {
      if (a.length !== FRAME_SAMPLES || b.length !== FRAME_SAMPLES) {
        throw new Error(
          `A step takes ${FRAME_SAMPLES} samples of each speaker at 24 kHz, not ${a.length} and ${b.length}.`,
        );
      }
      [a, b].forEach(assertFinite);
      audio.write(concat([a, b]));
      const { codes, states } = frame.replay();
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
