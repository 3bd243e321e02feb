import { createDevice, type Device, type DeviceKind } from '@dyad/core-tensor/node';
import { dyaplexSchema, PRESETS, type DyaPlexConfig } from '@dyad/dyaplex';
import { parseConfig } from '@dyad/rvq-vae';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { readJson } from './errors.js';

export function numberParser(
  expected: string,
  fits: (value: number) => boolean,
): (text: string) => number {
  return (text) => {
    const value = text.trim() ? Number(text) : NaN;
    if (!fits(value)) throw new InvalidArgumentError(`Give ${expected}.`);
    return value;
  };
}

export const parseCount = numberParser(
  'a whole number above 0',
  (n) => Number.isSafeInteger(n) && n > 0,
);
export const parsePositive = numberParser('a number above 0', (n) => Number.isFinite(n) && n > 0);
export const parseFps = numberParser('a frame rate from 1 to 240', (n) => n >= 1 && n <= 240);
const parseSeed = numberParser(
  'a whole number from 0 to 2147483647',
  (n) => Number.isInteger(n) && n >= 0 && n < 2 ** 31,
);

export const seedOption = (): Option =>
  new Option('--seed <n>', 'one seed always gives the same result').argParser(parseSeed).default(0);
export const secondsOption = (meaning: string): Option =>
  new Option('--seconds <n|all>', meaning).argParser((text) =>
    text.toLowerCase() === 'all' ? Infinity : parsePositive(text),
  );
export const jsonOption = (): Option => new Option('--json', 'report as JSON');
export const forceOption = (): Option => new Option('--force', 'replace files that exist');
export const deviceOption = (): Option =>
  new Option('--device <kind>', 'where to compute')
    .choices(['auto', 'webgpu', 'wasm'])
    .default('auto');

/** Throws if any of these options was given, since it would do nothing. */
export function refuseOptions(given: object, options: Option[], reason: string): void {
  const stray = options.find((option) => option.attributeName() in given);
  if (stray) throw new Error(`${stray.long} ${reason}.`);
}

/** A shell variable that is not set gives an empty value, which would pass for no option or for `.`. */
export function refuseEmptyValues(command: Command): void {
  const empty = command.options.find(
    (option) =>
      command.getOptionValue(option.attributeName()) === '' && !option.flags.endsWith('<text>'),
  );
  if (empty) throw new Error(`${empty.long} is empty; give it a value.`);
}

export async function withDevice<Result>(
  kind: DeviceKind,
  use: (device: Device) => Result | Promise<Result>,
): Promise<Result> {
  const device = await createDevice({ kind });
  try {
    return await use(device);
  } finally {
    device.dispose();
  }
}

export interface ConfigOptions {
  preset: keyof typeof PRESETS;
  config?: string;
}

export const presetOption = (): Option =>
  new Option('--preset <name>', "the model's sizes")
    .choices(Object.keys(PRESETS))
    .default('starter');
export const configOption = (): Option =>
  new Option('--config <json>', 'your own sizes, instead of a preset').conflicts('preset');

export async function readConfig({ preset, config }: ConfigOptions): Promise<DyaPlexConfig> {
  return config ? readJson(config, (json) => parseConfig(dyaplexSchema, json)) : PRESETS[preset];
}
