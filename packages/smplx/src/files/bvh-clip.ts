import { vec3 } from 'gl-matrix';
import type { RigClip, RigPose } from '../retarget/rig.js';
import { multiplyQuats } from '../rotations.js';
import type { Bvh } from './bvh-parse.js';
import { nearestUsualRate } from './frame-rates.js';

const IDENTITY = [0, 0, 0, 1] as const;

/** A BVH file's animation in its own axes and unit, resting in its zero pose. */
export function bvhClip(bvh: Bvh): RigClip {
  const { nodes, frames, width, values } = bvh;
  const adds = positionsAddToOffsets(bvh);
  const turn = new Float64Array(4);

  const sample = (frame: number, { translations, rotations }: RigPose): void => {
    nodes.forEach(({ parent, offset, channels }, node) => {
      translations.set(offset, node * 3);
      rotations.set(IDENTITY, node * 4);
      for (const { kind, axis, column } of channels) {
        const value = values[frame * width + column];
        if (kind === 'position') {
          translations[node * 3 + axis] = adds && parent >= 0 ? offset[axis] + value : value;
        } else if (kind === 'rotation') {
          const half = (value * Math.PI) / 360;
          turn.fill(0);
          turn[axis] = Math.sin(half);
          turn[3] = Math.cos(half);
          multiplyQuats(rotations, node * 4, rotations, node * 4, turn, 0);
        }
      }
    });
  };
  return {
    nodes: nodes.map(({ name, parent, offset }) => ({
      name,
      parent,
      translation: offset,
      rotation: IDENTITY,
      scale: 1,
    })),
    fps: frameRate(bvh.frameTime),
    frames,
    sample,
  };
}

/**
 * Most exporters write a joint's whole offset in its position channels, and MakeHuman only what it
 * adds to `OFFSET`. Bones hardly stretch, so the first frame shows which.
 */
function positionsAddToOffsets({ nodes, values }: Bvh): boolean {
  let votes = 0;
  for (const { parent, offset, channels } of nodes) {
    const positions = channels.filter(({ kind }) => kind === 'position');
    if (parent < 0 || positions.length === 0) continue;
    const first = vec3.create();
    for (const { axis, column } of positions) first[axis] = values[column];
    votes += Math.sign(vec3.distance(first, offset) - vec3.length(first));
  }
  return votes > 0;
}

/** Frame times are rounded or cut off: 0.033 and 0.0333333 both mean 30 a second. */
function frameRate(frameTime: number): number {
  const nearest = nearestUsualRate(1 / frameTime);
  const lastPlace = 10 ** -(String(frameTime).split('.').at(1)?.length ?? 0);
  // 0.0167 is nearer to NTSC's 59.94, but is also how the far commoner 60 is rounded.
  const whole = Math.round(nearest);
  const usual = Math.abs(1 / whole - frameTime) < lastPlace / 2 ? whole : nearest;
  const slack = Math.min(Math.max(lastPlace, 1e-7), 0.025 * frameTime);
  return Math.abs(1 / usual - frameTime) < slack ? usual : Number((1 / frameTime).toPrecision(6));
}
