// The options with which `dyad animate` directs a flow model.
import { existsSync } from 'node:fs';
import { readMotionFile } from '@dyad/dataset/node';
import {
  BODY_PARTS,
  findGesture,
  GESTURE_NAMES,
  type BodyPart,
  type Curve,
  type Direction,
  type Gesture,
  type Sampling,
} from '@dyad/flow-dit';
import { InvalidArgumentError, Option } from 'commander';
import { readMotionOptions, type MotionFlags } from '../motion-files.js';
import { numberParser } from '../options.js';

type Who = 'a' | 'b';
/** An option's value, for one person or for both. */
interface For<Value> {
  who?: Who;
  value: Value;
}

interface Cue {
  name: string;
  at: number;
  parts?: BodyPart[];
}

const CURVES = ['expressivity', 'arousal', 'valence'] as const;

export interface ControlOptions
  extends MotionFlags, Partial<Sampling>, Partial<Record<(typeof CURVES)[number], For<Curve>[]>> {
  gesture?: For<Cue>[];
  cascade?: string;
  adapter?: string;
  vocabulary?: string;
}

/** Seconds, or minutes and seconds. */
function parseTime(text: string): number {
  const [, minutes = '0', seconds] = /^\s*(?:(\d+):)?(\d+\.?\d*|\.\d+)\s*s?\s*$/i.exec(text) ?? [];
  if (seconds) return 60 * Number(minutes) + Number(seconds);
  throw new InvalidArgumentError('Give a time like 4.2 or 1:04.2 after the @.');
}

function curveParser(least: number, most: number): (text: string) => Curve {
  const parseValue = numberParser(
    `a number from ${least} to ${most}, or a curve of values at times, like 0.2@0,0.9@5`,
    (value) => value >= least && value <= most,
  );
  return (text) => {
    if (!text.includes('@')) return parseValue(text);
    const points = text.split(/[,;]/).map((point) => {
      const [value, ...time] = point.split('@');
      return [parseTime(time.join('@')), parseValue(value)] as const;
    });
    return points.sort(([p], [q]) => p - q);
  };
}

function parseGesture(text: string): Cue {
  const split = text.lastIndexOf('@');
  if (split < 1) throw new InvalidArgumentError('Give who, what and when, like b:shrug@4.2.');
  const [, name, list] = /^(.*?)(?::([a-z+_ -]+))?$/is.exec(text.slice(0, split).trim()) ?? [];
  const known = Object.keys(BODY_PARTS) as BodyPart[];
  const parts = (list as string | undefined)?.split('+').map((typed) => {
    const part = known.find(
      (own) => own.toLowerCase() === typed.toLowerCase().replace(/[_ -]/g, ''),
    );
    if (part) return part;
    throw new InvalidArgumentError(`Give parts from ${known.join(', ')}, joined by +.`);
  });
  return { name, parts, at: parseTime(text.slice(split + 1)) };
}

/** An option that may be repeated, each time with `a:` or `b:` before its value. */
function personal<Value>(flags: string, meaning: string, parse: (text: string) => Value): Option {
  return new Option(flags, meaning).argParser<For<Value>[]>((text, earlier = []) => {
    const [, who, rest] = /^(?:\s*([ab])\s*:)?(.*)$/is.exec(text) ?? [];
    return [...earlier, { who: who?.toLowerCase() as Who | undefined, value: parse(rest) }];
  });
}

const parseSteps = numberParser(
  'a whole number from 1 to 1000',
  (n) => Number.isInteger(n) && n >= 1 && n <= 1000,
);
const parseGuidance = numberParser('a number from 0 to 20', (n) => n >= 0 && n <= 20);

export const controlOptions = (): Option[] => [
  personal(
    '--expressivity <0..1>',
    'from nearly still to sweeping; or b:0.2 for one person, or 0.2@0,0.9@5 over time',
    curveParser(0, 1),
  ),
  personal(
    '--gesture <who:name@time>',
    `such as b:shrug@4.2, with ${GESTURE_NAMES.join(', ')} or a motion file; repeat it for more`,
    parseGesture,
  ),
  personal('--arousal <-1..1>', 'written as --expressivity is', curveParser(-1, 1)),
  personal('--valence <-1..1>', 'likewise', curveParser(-1, 1)),
  new Option('--steps <n>', "of the flow (default: the model's)").argParser(parseSteps),
  new Option(
    '--guidance <x>',
    "how strongly to follow the speech; 1 is none (default: the model's)",
  ).argParser(parseGuidance),
  new Option('--solver <name>', "of the flow (default: the model's)").choices([
    'euler',
    'midpoint',
  ]),
  new Option(
    '--cascade <file>',
    'a second model, which follows the face or the body that the first makes',
  ),
  new Option('--adapter <file>', 'sets emotion and gestures from the speech'),
  new Option('--vocabulary <folder>', "motion files named after the adapter's gestures"),
];

/** Each person's direction. What names nobody is for all who are generated, and a gesture for B. */
export async function readDirections(
  options: ControlOptions,
  generatesA: boolean,
): Promise<Record<Who, Direction>> {
  const directions: Record<Who, Direction> = { a: {}, b: {} };
  for (const name of CURVES) {
    const given = options[name] ?? [];
    const curveOf = (who?: Who): Curve | undefined =>
      joinCurves(
        name,
        given.filter((control) => control.who === who).map(({ value }) => value),
      );
    for (const who of ['a', 'b'] as const) {
      const curve = curveOf(who) ?? (who === 'b' || generatesA ? curveOf() : undefined);
      if (curve !== undefined) directions[who][name] = curve;
    }
  }
  for (const { who = 'b', value } of options.gesture ?? []) {
    const gesture = {
      motion: await readGesture(value.name, options),
      at: value.at,
      parts: value.parts,
    };
    directions[who].gestures = [...(directions[who].gestures ?? []), gesture];
  }
  return directions;
}

/** Points that came in several options are one curve. */
function joinCurves(name: string, curves: Curve[]): Curve | undefined {
  if (curves.length < 2) return curves.at(0);
  if (curves.every((curve) => typeof curve !== 'number'))
    return curves.flat().sort(([p], [q]) => p - q);
  throw new Error(
    `--${name} is given twice for one person; keep one, or give each a time, like 0.2@5.`,
  );
}

async function readGesture(name: string, flags: MotionFlags): Promise<Gesture['motion']> {
  const known = findGesture(name);
  if (known) return known;
  if (/[./\\]/.test(name) || existsSync(name))
    return readMotionFile(name, await readMotionOptions(flags));
  throw new Error(
    `There is no gesture "${name}"; choose from ${GESTURE_NAMES.join(', ')}, or name a motion file.`,
  );
}
