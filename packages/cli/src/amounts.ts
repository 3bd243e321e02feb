// Counts, sizes and problems of a corpus, in words.
import type { Problem } from '@dyad/dataset/node';

export const counted = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? '' : 's'}`;

export function describeHours(hours: number): string {
  if (hours >= 1) return `${hours.toFixed(2)} hours`;
  return hours >= 1 / 60 ? `${(hours * 60).toFixed(1)} minutes` : `${(hours * 3600).toFixed(1)} s`;
}

export function describeBytes(bytes: number): string {
  const power = Math.min(4, Math.max(1, Math.floor(Math.log10(bytes) / 3)));
  return `${(bytes / 1000 ** power).toFixed(1)} ${'kMGT'[power - 1]}B`;
}

export const describeProblem = ({ severity, id, reason }: Problem): string =>
  `${severity}: ${id}: ${reason}`;
