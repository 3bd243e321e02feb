import { JOINT } from '../joints.js';
import { standOnFeet } from '../legs.js';
import { mirrorMotion } from '../mirror.js';
import { createMotion, type Motion } from '../motion.js';
import { pasteMotion } from '../splice.js';
import { PoseFilter } from './filter.js';
import { pointsOf, POSE, type Landmarks } from './landmarks.js';
import { Figure } from './figure.js';
import { SIDES, solveHand, solveHead, solveLimbs, solvePalm, solveTrunk } from './solve.js';

export interface TrackerOptions {
  /** Swaps left and right: for an avatar that acts as a mirror, or to undo a picture that was flipped. */
  mirror?: boolean;
  /** A pose landmark less visible than this is not used, and its joints hold. 0.5 by default. */
  leastVisibility?: number;
  /** 1 by default. More is steadier and later, and 0 is none. */
  smoothing?: number;
  /** Written into the motion that comes out; 30 by default. */
  fps?: number;
}

export interface Tracked {
  /** One frame, which is invalid while the shoulders are not seen. */
  motion: Motion;
  /** The legs are not seen, and only hold their last pose. */
  upperBodyOnly: boolean;
}

/** Seconds for which a lost hand holds its wrist, before the pose's own rougher points take over. */
const HAND_MEMORY = 0.5;

/** A person's landmarks to their motion, picture by picture, from the past alone. */
export class LandmarkTracker {
  private readonly figure = new Figure();
  private readonly handSeenAt = [-Infinity, -Infinity];
  private filter: PoseFilter | undefined;
  private time = -Infinity;

  constructor(private readonly options: TrackerOptions = {}) {
    const { smoothing = 1, leastVisibility = 0.5 } = options;
    if (!(smoothing >= 0 && smoothing < Infinity && leastVisibility >= 0 && leastVisibility <= 1)) {
      throw new Error('Give a smoothing of 0 or more, and a least visibility from 0 to 1.');
    }
    // Arms that have never been seen hang down.
    SIDES.forEach((side, i) => {
      for (const joint of [JOINT[`${side}_shoulder`], JOINT[`${side}_elbow`]]) {
        this.figure.aim(joint, [i ? -0.141 : 0.141, -0.99, 0], 'rest');
      }
    });
  }

  /** `seconds` is when the picture was taken, on any clock. */
  push(landmarks: Landmarks, seconds: number): Tracked {
    const { figure } = this;
    const { mirror, leastVisibility = 0.5, smoothing = 1, fps = 30 } = this.options;
    if (!(Number.isFinite(seconds) && seconds >= this.time)) {
      throw new Error(
        `A picture at ${seconds} s follows one at ${this.time} s; give them in order, or start a new tracker.`,
      );
    }
    const [pose, ...hands] = (['pose', 'leftHand', 'rightHand'] as const).map((part) =>
      pointsOf(landmarks, part, leastVisibility),
    );
    solveTrunk(figure, pose);
    solveHead(figure, pose);
    solveLimbs(figure, pose);
    SIDES.forEach((side, i) => {
      if (hands[i].length > 0) {
        solveHand(figure, side, hands[i]);
        this.handSeenAt[i] = seconds;
      } else if (seconds - this.handSeenAt[i] > HAND_MEMORY) {
        solvePalm(figure, side, [pose[POSE.wrist[i]], pose[POSE.index[i]], pose[POSE.pinky[i]]]);
      }
    });

    const sees = (...parts: (readonly number[])[]): boolean =>
      parts.flat().every((point) => pose[point]);
    const isThere = sees(POSE.shoulder);
    if (seconds > this.time) this.filter?.follow(figure.rotations, seconds - this.time);
    if (isThere && smoothing > 0) this.filter ??= new PoseFilter(figure.rotations, smoothing);
    this.time = seconds;

    const motion = { ...createMotion(1, fps), valid: Uint8Array.of(Number(isThere)) };
    motion.rotations.set((this.filter ?? figure).rotations);
    // World landmarks travel with the hips, so they say nothing of where the person is.
    standOnFeet(motion);
    return {
      motion: mirror ? mirrorMotion(motion) : motion,
      upperBodyOnly: !sees(POSE.hip, POSE.knee, POSE.ankle),
    };
  }
}

/** A video's landmarks, one entry a picture, as one motion. */
export function motionFromLandmarks(
  pictures: readonly Landmarks[],
  fps: number,
  options: Omit<TrackerOptions, 'fps'> = {},
): Motion {
  const motion = createMotion(pictures.length, fps);
  const tracker = new LandmarkTracker({ ...options, fps });
  pictures.forEach((landmarks, frame) =>
    pasteMotion(motion, tracker.push(landmarks, frame / fps).motion, frame),
  );
  return motion;
}
