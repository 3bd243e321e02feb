// Who plays a conversation: avatars, or a body model.
import { poseBodyScene, poseScene, splatAvatar, type Faces } from '@dyad/avatar';
import type { Instance, Vector } from '@dyad/gaussian-splat';
import type { Body, JointMap, Motion } from '@dyad/smplx';
import { blaming, readAvatars } from '../avatars.js';
import type { RenderOptions } from './settings.js';

/** The two people at a time in seconds. */
export type Cast = (seconds: number) => Record<'a' | 'b', Instance & { eyes: Vector }>;

export async function readCast(
  { motions, body, map }: { motions: Record<'a' | 'b', Motion>; body?: Body; map?: JointMap },
  faces: Faces,
  options: RenderOptions,
): Promise<Cast> {
  const { splats: count } = options;
  const part = (who: 'a' | 'b') => ({ motion: motions[who], face: faces[who] });
  if (body) return poseBodyScene({ body, count, ...part('a') }, { body, count, ...part('b') });
  const avatars = await readAvatars(options, map);
  const cloudOf = (who: 'a' | 'b') =>
    splatAvatar(avatars[who].avatar, { count }).catch(blaming(avatars[who]));
  const clouds = { a: await cloudOf('a'), b: await cloudOf('b') };
  const posesAt = await poseScene({ ...avatars.a, ...part('a') }, { ...avatars.b, ...part('b') });
  return (seconds) => {
    const { a, b } = posesAt(seconds);
    return { a: { ...a, cloud: clouds.a }, b: { ...b, cloud: clouds.b } };
  };
}
