import { JOINT, type JointName } from '../joints.js';

/**
 * The bone of another skeleton that stands for each of our joints, by name, or `null` for none.
 * Joints that it leaves out are recognised as usual.
 */
export type JointMap = Partial<Record<JointName, string | null>>;

export interface MapOptions {
  /**
   * Bones for the joints whose names are not recognised. One map may go to every file of a job: a
   * skeleton that lacks most of its bones, and can do without, passes over it.
   */
  map?: JointMap;
  /** Called when a skeleton takes the map. */
  onMapUsed?: () => void;
}

/** Whether a skeleton with these names is the one that the map was written for. */
export function isMapFor(names: readonly string[], map: JointMap): boolean {
  const bones = Object.values(map).filter((bone) => bone !== null);
  return 2 * bones.filter((bone) => names.includes(bone)).length >= bones.length;
}

const EXAMPLE = '{ "left_elbow": "Bone.012" }';

/** Reads a map from JSON text, or checks one that is already parsed. */
export function parseJointMap(json: unknown): JointMap {
  const map = typeof json === 'string' ? parseJson(json) : json;
  if (typeof map !== 'object' || map === null || Array.isArray(map)) {
    throw new Error(`The joint map is not an object; write it as ${EXAMPLE}.`);
  }
  for (const [joint, bone] of Object.entries(map)) {
    if (!Object.hasOwn(JOINT, joint)) {
      throw new Error(
        `The joint map has the key ${JSON.stringify(joint)}, which is no SMPL-X joint; write it as ${EXAMPLE}.`,
      );
    }
    if (typeof bone !== 'string' && bone !== null) {
      throw new Error(`The joint map has no name for "${joint}"; give a bone's name, or null.`);
    }
  }
  return map;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text.trim());
  } catch (cause) {
    const place = / at position \d+/.exec(String(cause))?.[0] ?? '';
    throw new Error(`The joint map is not valid JSON${place}; write it as ${EXAMPLE}.`, { cause });
  }
}
