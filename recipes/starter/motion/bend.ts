import { createPose, DEGREE, HEAD, SPINE, type Pose } from './pose.js';

/** Degrees, over the whole spine. */
export interface Bend {
  forward?: number;
  aside?: number;
  turn?: number;
}

/** The spine bends, while the eyes stay on the partner and the head tilts along. */
export function bent({ forward = 0, aside = 0, turn = 0 }: Bend): Pose {
  const pose = createPose();
  const spine = [forward / 3, turn / 3, aside / 3];
  const head = [-0.4 * forward, -0.45 * turn, 0.3 * aside];
  const set = (joints: number[], degrees: number[]): void => {
    const radians = degrees.map((angle) => angle * DEGREE);
    for (const joint of joints) pose.set(radians, joint * 3);
  };
  set(SPINE, spine);
  set(HEAD, head);
  return pose;
}
