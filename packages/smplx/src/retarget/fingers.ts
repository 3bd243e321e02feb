import type { BoneName } from './bone-names.js';
import { pathTo, type RigNode } from './rig.js';

/** In the order that Biped and MakeHuman number them. */
export const FINGERS = ['thumb', 'index', 'middle', 'ring', 'pinky'] as const;
const WORDS = [/thumb/, /index/, /mid/, /ring/, /pinky|little/];
const NUMBERED = /^finger(\d)/;
const FIRST = /^(?!finger)\D+0?1$/;
const TIP = /end\d*$|site|nub|leaf|tip|null/;
const METACARPAL = /carpal|palm|inhand/;

/** For each of `FINGERS`, up to three nodes from the knuckle outwards. `hand` lies below the wrist. */
export function findFingers(
  nodes: readonly RigNode[],
  names: readonly BoneName[],
  hand: readonly number[],
): number[][] {
  const thumbNumber = hand.some((node) => names[node].part.startsWith('finger0')) ? 0 : 1;
  return FINGERS.map((finger, order) => {
    const belongs = (node: number): boolean => {
      const { part } = names[node];
      if (TIP.test(part) || (finger !== 'thumb' && METACARPAL.test(part))) return false;
      const number = NUMBERED.exec(part)?.[1];
      return number ? Number(number) === thumbNumber + order : WORDS[order].test(part);
    };
    const chain = hand
      .filter(belongs)
      .map((node) => pathTo(nodes, node).filter((above) => above >= hand[0] && belongs(above)))
      .reduce((longest, other) => (other.length > longest.length ? other : longest), []);
    // A fourth bone is a metacarpal if the numbers start after it, and otherwise a fingertip.
    const first = chain.length > 3 && FIRST.test(names[chain[1]].part) ? 1 : 0;
    return chain.slice(first, first + 3);
  });
}
