import { type ReadonlyQuat, vec3 } from 'gl-matrix';
import { avatarJson, listOf, objectOf } from './avatar-json.js';
import { Puppet } from './puppet.js';
import { sceneNodes } from './scene-nodes.js';

/** What can be said of any glTF file, whether or not its skeleton is recognised. */
export interface AvatarFacts {
  /** Metres in its unit: 1, unless that makes the skeleton absurdly large or small. */
  unit: number;
  /** The rotation that stands it along +Y, facing +Z; none where that is unknown. */
  facing: ReadonlyQuat;
}

/** Metres across the joints of a skeleton: from a doll to a giant, and an adult. */
const SPAN = { least: 0.1, most: 10, usual: 1.65 };

export function describeAvatar(avatar: Uint8Array | ArrayBuffer | object): AvatarFacts {
  const file = avatarJson(avatar);
  const nodes = sceneNodes(file);
  const joints = new Set(listOf(file.skins).flatMap((skin) => listOf(objectOf(skin).joints)));
  const [low, high] = [Infinity, -Infinity].map((bound) => [bound, bound, bound]);
  for (const { position } of nodes.filter(({ index }) => joints.has(index))) {
    vec3.min(low, low, position);
    vec3.max(high, high, position);
  }
  const span = Math.max(...vec3.subtract([], high, low));
  const isAbsurd = span > 0 && (span < SPAN.least || span > SPAN.most);
  return { unit: isAbsurd ? SPAN.usual / span : 1, facing: facingOf(file) };
}

function facingOf(file: object): ReadonlyQuat {
  try {
    return new Puppet(file).facing;
  } catch {
    return [0, 0, 0, 1];
  }
}
