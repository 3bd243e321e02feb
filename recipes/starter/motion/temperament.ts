import { plantFeet, savitzkyGolay, type Motion } from '@dyad/smplx';
import type { Dice } from '../dice.js';
import { ARM, FINGERS, FPS, toMotion, toPoses } from './pose.js';

const ARMS = new Set([...ARM.left, ...ARM.right, ...FINGERS.left, ...FINGERS.right]);
/** What changes over more than a second is posture, such as hands held up. The rest is strokes. */
const POSTURE = { window: FPS + 1, order: 0 };

/** The same performance by a person who moves less, or more. */
export function withTemperament(motion: Motion, stance: Motion, dice: Dice): Motion {
  const vigour = dice.chance(0.15) ? dice.between(0.04, 0.2) : dice.between(0.3, 1.8);
  const [arms, rest] = [0, 1].map(() => vigour * dice.between(0.85, 1.15));
  const poses = toPoses(motion, stance);
  const size = poses[0].length;
  const all = new Float32Array(poses.length * size);
  poses.forEach((pose, frame) => all.set(pose, frame * size));
  const posture = savitzkyGolay(savitzkyGolay(all, size, POSTURE), size, POSTURE);
  poses.forEach((pose, frame) => {
    for (let i = 0; i < size; i++) {
      const gain = ARMS.has(Math.floor(i / 3)) ? arms : rest;
      const held = posture[frame * size + i];
      // A posture is never exaggerated, which would fold the elbows too far.
      pose[i] = Math.min(1, 1.25 * gain) * held + gain * (pose[i] - held);
    }
  });
  const varied = toMotion(poses, stance);
  plantFeet(varied);
  return varied;
}
