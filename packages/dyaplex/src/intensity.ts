import { POSE_SIZE, slerpQuats, type Motion } from '@dyad/smplx';

export function checkIntensity(intensity: number): number {
  if (typeof intensity === 'number' && intensity >= 0 && intensity <= 1) return intensity;
  throw new RangeError(`The intensity is ${intensity}; give a number from 0 to 1.`);
}

/** Each frame of `motion`, the share `amount` of the way from the one frame of `pose`. */
export function blendFrom(pose: Motion, motion: Motion, amount: number): Motion {
  const rotations = new Float32Array(motion.rotations.length);
  for (let at = 0; at < rotations.length; at += 4)
    slerpQuats(rotations, at, pose.rotations, at % POSE_SIZE, motion.rotations, at, amount);
  const pelvis = motion.pelvis.map((x, i) => (1 - amount) * pose.pelvis[i % 3] + amount * x);
  return { ...motion, rotations, pelvis };
}
