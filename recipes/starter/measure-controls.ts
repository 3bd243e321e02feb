// What is measured to judge a flow model's controls and windows. docs/flow-starter.md has the results.
import {
  armDynamism,
  BODY_PARTS,
  bodyTrack,
  dynamism,
  headAngles,
  posedParts,
  type FlowConfig,
} from '@dyad/flow-dit';
import { boundarySmoothness, conditionError } from '@dyad/metrics';
import { BODY_JOINT_COUNT, jointPositions, POSE_SIZE, sliceMotion, type Motion } from '@dyad/smplx';
import { mean } from './measure.js';
import { DEGREE } from './motion/pose.js';

/** The mean absolute change of the head's angles and of the arms', in degrees a second. */
export function dynamisms(motion: Motion): { head: number; arms: number } {
  const averaging = { fps: motion.fps, dynamism: { smoothing: 0.2, span: 0 } };
  const [head, arms] = [
    dynamism(headAngles(motion), averaging),
    armDynamism(motion, averaging),
  ].map(({ values }) => mean([...values]) / DEGREE);
  return { head, arms };
}

export interface Following {
  /** Table 17's squared distances a frame: between 6D features, and between 55 joints in metres. */
  poseError: number;
  keypointError: number;
  smoothness: number;
  /** The mean angle between the asked and the made rotation of a joint that is not a finger's, in degrees. */
  angle: number;
}

/** How `motion` follows `gesture` from frame `start` on, in the parts that the gesture poses. */
export function following(motion: Motion, gesture: Motion, start: number): Following {
  const end = start + gesture.frames;
  const made = sliceMotion(motion, start, end);
  const asked = sliceMotion(made);
  const angles = [];
  for (const part of posedParts(gesture)) {
    for (let frame = 0; frame < gesture.frames; frame++) {
      for (const at of BODY_PARTS[part].map((joint) => frame * POSE_SIZE + 4 * joint)) {
        const turn = gesture.rotations.subarray(at, at + 4);
        asked.rotations.set(turn, at);
        const cosine = Math.abs(turn.reduce((sum, x, i) => sum + x * made.rotations[at + i], 0));
        if (!part.endsWith('Hand')) angles.push((2 * Math.acos(Math.min(1, cosine))) / DEGREE);
      }
    }
  }
  const features = (one: Motion): { data: Float32Array; shape: number[] } => {
    const { frames, width, values } = bodyTrack(one);
    return { data: values, shape: [frames, width] };
  };
  const body = jointPositions(motion, BODY_JOINT_COUNT);
  return {
    poseError: conditionError(features(made), features(asked)).value ?? NaN,
    keypointError: conditionError(jointPositions(made), jointPositions(asked)).value ?? NaN,
    smoothness: boundarySmoothness(body, motion.fps, [start, end]).value ?? NaN,
    angle: mean(angles),
  };
}

/**
 * The body's mean acceleration in m/s² at each frame of the cycle in which windows start. Its first
 * `overlap` frames are the seam.
 */
export function accelerationByPhase(
  motions: Motion[],
  config: FlowConfig,
): { seam: number[]; rest: number[] } {
  const [{ fps }] = motions;
  const [cycle, overlap] = [config.frames - config.overlap, config.overlap].map(
    (n) => (n * fps) / config.fps,
  );
  const phases = Array.from({ length: cycle }, (): number[] => []);
  const size = 3 * BODY_JOINT_COUNT;
  for (const motion of motions) {
    const { data } = jointPositions(motion, BODY_JOINT_COUNT);
    for (let frame = cycle; frame < motion.frames - 1; frame++) {
      const bend = (i: number): number => data[i - size] - 2 * data[i] + data[i + size];
      for (let i = frame * size; i < (frame + 1) * size; i += 3) {
        phases[frame % cycle].push(Math.hypot(bend(i), bend(i + 1), bend(i + 2)) * fps ** 2);
      }
    }
  }
  const means = phases.map(mean);
  return { seam: means.slice(0, overlap), rest: means.slice(overlap) };
}
