import { quat, vec3 } from 'gl-matrix';

/** Degrees that the eyes can turn in the head. Lids do not follow them, so pitch is kept small. */
const REACH = { yaw: 24, pitch: 10 };

/** Where a head is in the scene. */
export interface HeadPath {
  fps: number;
  /** [frames, 3] midway between the eyes. */
  positions: Float32Array;
  /** [frames, 4] */
  rotations: Float32Array;
}

/** Rotation keys, [frames, 4], that keep a person's eyes on their partner's, within reach. */
export function gazeTrack(own: HeadPath, partner: HeadPath): Float32Array<ArrayBuffer> {
  const track = new Float32Array(own.rotations.length);
  const [sight, rotation] = [vec3.create(), quat.create()];
  const at = (values: Float32Array, width: number, frame: number) =>
    values.subarray(width * frame, width * (frame + 1));
  const lastOfPartner = partner.positions.length / 3 - 1;
  for (let frame = 0; frame < track.length / 4; frame++) {
    const theirs = Math.min(lastOfPartner, Math.round((frame * partner.fps) / own.fps));
    vec3.subtract(sight, at(partner.positions, 3, theirs), at(own.positions, 3, frame));
    vec3.transformQuat(sight, sight, quat.conjugate(rotation, at(own.rotations, 4, frame)));
    const yaw = limit(Math.atan2(sight[0], Math.abs(sight[2])), REACH.yaw);
    const pitch = limit(Math.atan2(-sight[1], Math.hypot(sight[0], sight[2])), REACH.pitch);
    track.set(quat.fromEuler(rotation, pitch, yaw, 0), 4 * frame);
  }
  return track;
}

/** Degrees: nearly `radians` well inside `reach`, and easing to it beyond. */
function limit(radians: number, reach: number): number {
  const degrees = (radians * 180) / Math.PI;
  return degrees / (1 + (degrees / reach) ** 4) ** 0.25;
}
