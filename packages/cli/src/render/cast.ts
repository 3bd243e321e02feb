// Who plays a conversation: avatars, or a body model.
import { poseBodyScene, poseScene, splatAvatar, type Faces } from '@dyad/avatar';
import type { Instance, Vector } from '@dyad/gaussian-splat';
import type { Motion } from '@dyad/smplx';
import { avatarPaths, readAvatars } from '../avatars.js';
import { readBody } from '../body-model.js';
import { describeError } from '../errors.js';
import { readMotionOptions } from '../motion-files.js';
import type { RenderOptions } from './settings.js';

/** The two people at a time in seconds. */
export type Cast = (seconds: number) => Record<'a' | 'b', Instance & { eyes: Vector }>;

export async function readCast(
  motions: Record<'a' | 'b', Motion>,
  faces: Faces,
  options: RenderOptions,
): Promise<Cast> {
  const { bodyModel, splats: count } = options;
  const part = (who: 'a' | 'b') => ({ motion: motions[who], face: faces[who] });
  if (bodyModel !== undefined) {
    const { body } = await readBody(bodyModel);
    return poseBodyScene({ body, count, ...part('a') }, { body, count, ...part('b') });
  }
  const [avatars, paths] = [await readAvatars(options), avatarPaths(options)];
  const { map } = await readMotionOptions({ map: options.map });
  const cloudOf = (who: 'a' | 'b') =>
    splatAvatar(avatars[who], { count }).catch((cause: unknown) => {
      throw paths[who] ? new Error(`${paths[who]}: ${describeError(cause)}`, { cause }) : cause;
    });
  const clouds = { a: await cloudOf('a'), b: await cloudOf('b') };
  const performer = (who: 'a' | 'b') => ({
    avatar: avatars[who],
    map: paths[who] ? map : undefined,
    ...part(who),
  });
  const posesAt = await poseScene(performer('a'), performer('b'));
  return (seconds) => {
    const { a, b } = posesAt(seconds);
    return { a: { ...a, cloud: clouds.a }, b: { ...b, cloud: clouds.b } };
  };
}
