// Loading what was trained, and what it is judged on.
import { readFileSync } from 'node:fs';
import { SAMPLE_RATE } from '@dyad/audio';
import { createDevice } from '@dyad/core-tensor';
import type { Person } from '@dyad/dataset';
import { readConversation } from '@dyad/dataset/node';
import { DyaPlex, type Recorded } from '@dyad/dyaplex';
import { sliceMotion } from '@dyad/smplx';

export async function withModel<Result>(
  checkpoint: string,
  use: (model: DyaPlex) => Promise<Result>,
): Promise<Result> {
  const device = await createDevice({ kind: 'wasm' });
  try {
    return await use(DyaPlex.load(device, readFileSync(checkpoint)));
  } finally {
    device.dispose();
  }
}

export async function readOpening(folder: string, seconds: number): Promise<Recorded> {
  const { a, b } = await readConversation(folder);
  const frames = Math.min(a.motion.frames, Math.round(seconds * a.motion.fps));
  const cut = ({ motion, audio }: Person): Person => ({
    motion: sliceMotion(motion, 0, frames),
    audio: audio.subarray(0, Math.round((frames / motion.fps) * SAMPLE_RATE)),
  });
  return { a: cut(a), b: cut(b) };
}
