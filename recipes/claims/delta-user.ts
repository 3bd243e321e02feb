// Δ-User's uncertainty by two methods that share nothing with the bootstrap of `dyad eval`.
import { frechetDistance, Moments } from '@dyad/metrics';
import { Dice } from '../starter/dice.js';

/** Of [real A, B] in some clips, where B is real, or generated beside the real A or a stranger. */
export type Group = Record<'real' | 'matched' | 'shuffled', Moments>;

/** P-FD beside the real partner, and beside a stranger. */
export function distancesOf(groups: Group[]): { matched: number; shuffled: number } {
  const pool = (side: keyof Group): Moments =>
    groups.reduce((all, group) => all.merge(group[side]), new Moments());
  const real = pool('real');
  return {
    matched: frechetDistance(pool('matched'), real),
    shuffled: frechetDistance(pool('shuffled'), real),
  };
}

/**
 * The jackknife's pseudo-values, from a statistic of all items and of all but each. Student's
 * interval for their mean is the statistic's, without the part of its bias that falls as 1 / n.
 */
export function pseudoValues(whole: number, allButOne: number[]): number[] {
  return allButOne.map((part) => allButOne.length * whole - (allButOne.length - 1) * part);
}

/** A two-sided p. If the partner made no difference, a group's two runs could as well be swapped. */
export function swapTest(groups: Group[], swaps: number): number {
  const gap = (sample: Group[]): number => {
    const { matched, shuffled } = distancesOf(sample);
    return Math.abs(shuffled - matched);
  };
  const dice = new Dice(1);
  const swap = (group: Group): Group =>
    dice.chance(0.5) ? { ...group, matched: group.shuffled, shuffled: group.matched } : group;
  const observed = gap(groups);
  const gaps = Array.from({ length: swaps }, () => gap(groups.map(swap)));
  return (1 + gaps.filter((size) => !(size < observed)).length) / (1 + swaps);
}
