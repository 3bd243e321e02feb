// MediaPipe's world landmarks, as points in our axes.
import type { vec3 } from 'gl-matrix';

/** Metres: +x to the picture's right, +y down, +z away from the camera. */
export interface Landmark {
  x: number;
  y: number;
  z: number;
  visibility?: number;
}

/** What a tracker found in one picture. Left and right are the person's own. */
export interface Landmarks {
  /** 33 points about the middle of the hips. Absent or empty when nobody is there. */
  pose?: readonly Landmark[];
  /** 21 points each, about any origin. */
  leftHand?: readonly Landmark[];
  rightHand?: readonly Landmark[];
}

/** Undefined where a point is not to be trusted. */
export type Points = readonly (vec3 | undefined)[];

/** Indices into `pose`: left, then right. */
export const POSE = {
  nose: 0,
  eye: [2, 5],
  ear: [7, 8],
  shoulder: [11, 12],
  elbow: [13, 14],
  wrist: [15, 16],
  pinky: [17, 18],
  index: [19, 20],
  hip: [23, 24],
  knee: [25, 26],
  ankle: [27, 28],
  heel: [29, 30],
  toe: [31, 32],
} as const;

/** Indices into a hand. Each finger has four points from its base. */
export const HAND = { wrist: 0, thumb: 1, index: 5, middle: 9, ring: 13, pinky: 17 } as const;

const COUNTS = { pose: 33, leftHand: 21, rightHand: 21 };

export function pointsOf(
  landmarks: Landmarks,
  part: keyof Landmarks,
  leastVisibility: number,
): Points {
  const list = landmarks[part] ?? [];
  if (list.length > 0 && list.length !== COUNTS[part]) {
    throw new Error(
      `"${part}" has ${list.length} landmarks; give one person's ${COUNTS[part]} world landmarks.`,
    );
  }
  // Rows of numbers, as NumPy saves them, would otherwise pass for a person who is never seen.
  if (list.some((point) => !['x', 'y', 'z'].every((axis) => axis in Object(point))))
    throw new Error(`"${part}" holds something other than landmarks; give each as { x, y, z }.`);
  // Picture coordinates look alike, but stretch with the picture's shape and would give wrong angles.
  const [left, right] = POSE.hip.map((hip) => list.at(hip));
  if (part === 'pose' && left && right && list.every(({ y }) => y > 0) && left.y + right.y > 0.5) {
    throw new Error('The pose is not about its hips; give `worldLandmarks`, not `landmarks`.');
  }
  return list.map(({ x, y, z, visibility = 1 }) => {
    // Hands have no visibility: where the field is there at all, it is 0.
    const isSeen = part !== 'pose' || visibility >= leastVisibility;
    return isSeen && Number.isFinite(x + y + z) ? [x, -y, -z] : undefined;
  });
}

/** The fields of a `HandLandmarkerResult` that say which hand is where. */
export interface HandResult {
  worldLandmarks: readonly (readonly Landmark[])[];
  handedness: readonly (readonly { categoryName: string; score: number }[])[];
}

/** A hand landmarker's result by side. Of two hands that claim one side, the surer is kept. */
export function handsOf({
  worldLandmarks,
  handedness,
}: HandResult): Pick<Landmarks, 'leftHand' | 'rightHand'> {
  const found = worldLandmarks
    .map((points, i) => ({ points, ...handedness[i][0] }))
    .sort((p, q) => q.score - p.score);
  const on = (side: string): readonly Landmark[] | undefined =>
    found.find(({ categoryName }) => categoryName.toLowerCase() === side)?.points;
  return { leftHand: on('left'), rightHand: on('right') };
}
