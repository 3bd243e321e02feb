// The options of `dyad render`, and the parsers of those that are its own.
import type { DeviceKind } from '@dyad/core-tensor/node';
import { InvalidArgumentError } from 'commander';
import type { AvatarOptions } from '../avatars.js';
import type { MotionFlags } from '../motion-files.js';

export const MAX_SIDE = 8192;
export const UP_AXES = ['-y', 'y', '-z', 'z', '-x', 'x'] as const;
export const SHOTS = ['both', 'full', 'a', 'b'] as const;

export interface Size {
  width: number;
  height: number;
}

export interface RenderOptions extends AvatarOptions, Omit<MotionFlags, 'up'> {
  out: string;
  camera?: string;
  view?: string;
  background?: number[] | 'none';
  size?: Size;
  /** A splat file's, or that of a conversation's motion files. */
  up?: (typeof UP_AXES)[number];
  antialias?: number;
  orbit?: number[];
  shot?: (typeof SHOTS)[number];
  start?: number;
  seconds?: number;
  times?: number[];
  moments?: number;
  fps?: number;
  splats?: number;
  device: DeviceKind;
  force?: boolean;
  json?: boolean;
}

/** What was drawn: a sentence's start, and the same for `--json`. */
export interface Outcome extends Size {
  summary: string;
  splats: number;
  dropped?: number;
  times?: number[];
  frames?: number;
  fps?: number;
}

export function listParser(
  expected: string,
  fits: (values: number[]) => boolean,
  separator: RegExp = /,/,
): (text: string) => number[] {
  return (text) => {
    const values = text.split(separator).map((part) => (part.trim() ? Number(part) : NaN));
    if (values.every(Number.isFinite) && fits(values)) return values;
    throw new InvalidArgumentError(`Give ${expected}.`);
  };
}

export function parseSize(text: string): Size {
  const [width, height] = listParser(
    `a width and a height from 1 to ${MAX_SIDE}, as in 1280x720`,
    (sides) =>
      sides.length === 2 && sides.every((n) => Number.isInteger(n) && n > 0 && n <= MAX_SIDE),
    /[x×,]/i,
  )(text);
  return { width, height };
}

/** Three values from 0 to 1. They may be given as bytes, which any value above 1 shows. */
export function parseBackground(text: string): number[] | 'none' {
  if (text.toLowerCase() === 'none') return 'none';
  const values = listParser(
    'r,g,b from 0 to 1, or as whole numbers to 255, or "none"',
    (rgb) =>
      rgb.length === 3 &&
      rgb.every((n) => n >= 0 && n <= 255) &&
      (rgb.every((n) => n <= 1) || rgb.every(Number.isInteger)),
  )(text);
  return values.some((n) => n > 1) ? values.map((n) => n / 255) : values;
}

export const backgroundOf = (
  { background }: RenderOptions,
  usual: number[],
): number[] | undefined => (background === 'none' ? undefined : (background ?? usual));
