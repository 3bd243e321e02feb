import type { RigNode } from './rig.js';

export const SIDES = ['left', 'right'] as const;
export type Side = (typeof SIDES)[number];

/** "mixamorig:LeftForeArm", "Bip01 L Forearm", "lForeArm" and "forearm.L" all read the same. */
export interface BoneName {
  side?: Side;
  /** The rest of the name in lower case, without separators or the rig's prefix. */
  part: string;
  /** `part` without its number, which makes one bone of "upperarm01" and "upperarm02". */
  stem: string;
}

/** Longer names are no bone's, and are cut so that matching them takes bounded time. */
const LONGEST = 200;
/** Sketchfab numbers every node of a file. */
const SERIAL = /_\d+$/;

function wordsOf(name: string): string[] {
  return name
    .slice(Math.max(name.lastIndexOf(':'), name.lastIndexOf('|')) + 1)
    .replace(/^(mixamorig\d*|bip\d+|j_(bip|adj)(_c(?=_))?)/i, '')
    .replace(/^(left|right)/i, '$1 ')
    .replace(/^([lr])(?=collar|sh[loi]|forearm|elbow|wrist|hand|hip|thigh|knee|ankle|foot)/, '$1 ')
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .replace(/([A-Z])([A-Z][a-z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean);
}

/** What a rig adds to every name, such as "CC_Base_" or "_JNT": the head and its parent share it. */
function findDecoration(nodes: readonly RigNode[], names: string[]): [string[], boolean] {
  for (const [node, { parent }] of nodes.entries()) {
    if (parent < 0) continue;
    const [own, above] = [names[node], names[parent]];
    const [serial, serialAbove] = [own, above].map((name) => SERIAL.exec(name)?.[0]);
    const isNumbered = Boolean(serial && serialAbove && serial !== serialAbove);
    const [words, wordsAbove] = [own, above].map((name) => wordsOf(name.replace(SERIAL, '')));
    if (!words.includes('head') || wordsAbove.includes('head')) continue;
    const shared = words.filter((word) => word !== 'head');
    if (shared.every((word) => wordsAbove.includes(word))) return [shared, isNumbered];
  }
  return [[], false];
}

export function readBoneNames(nodes: readonly RigNode[]): BoneName[] {
  const names = nodes.map(({ name }) => name.slice(-LONGEST));
  const [decoration, isNumbered] = findDecoration(nodes, names);
  const isSide = (side: Side, word: string): boolean => word === side || word === side[0];
  return names.map((name) => {
    const words = wordsOf(isNumbered ? name.replace(SERIAL, '') : name).filter(
      (word) => !decoration.includes(word),
    );
    const side = SIDES.find((side) => words.some((word) => isSide(side, word)));
    const part = words.filter((word) => !side || !isSide(side, word)).join('');
    return { side, part, stem: part.replace(/(bend|\d+)$/, '') };
  });
}
