// A made-up world with one rule: people raise their left forearm while they talk.
import { SAMPLE_RATE } from '@dyad/audio';
import { Random } from '@dyad/core-tensor';
import type { Recorded } from '@dyad/dyaplex';
import { axisAngleToQuat, createMotion, JOINT, POSE_SIZE } from '@dyad/smplx';

const SECONDS = 16;
const FPS = 25;
const [A, B, NOBODY] = [0, 1, 2];

export function converse(seed: number): Recorded {
  const random = new Random(seed);
  // Who talks in each second.
  const turns = Array.from({ length: SECONDS }, (_, i) => (i === 0 ? NOBODY : random.integer(3)));
  const person = (who: number, pitch: number): Recorded['a'] => {
    const talks = (seconds: number): number => Number(turns[Math.floor(seconds)] === who);
    const audio = Float32Array.from({ length: SECONDS * SAMPLE_RATE }, (_, i) => {
      const time = i / SAMPLE_RATE;
      const buzz = ((time * pitch) % 1) - 0.5;
      const syllables = 0.02 + 0.5 * Math.sin(16 * time) ** 2;
      return talks(time) * syllables * buzz + random.uniform(-0.001, 0.001);
    });
    const motion = createMotion(SECONDS * FPS, FPS);
    for (let frame = 0, bend = 0; frame < motion.frames; frame++) {
      bend += 0.3 * (1.5 * talks(frame / FPS) - bend);
      axisAngleToQuat(motion.rotations, frame * POSE_SIZE + 4 * JOINT.left_elbow, [0, 0, bend], 0);
    }
    return { audio, motion };
  };
  return { a: person(A, random.uniform(100, 220)), b: person(B, random.uniform(100, 220)) };
}
