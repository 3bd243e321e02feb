import { writeFile } from 'node:fs/promises';
import { basename, dirname, extname, join } from 'node:path';
import type { DeviceKind } from '@dyad/core-tensor';
import { writePly } from '@dyad/gaussian-splat';
import { fitSplats, psnr, type Fit, type Photograph } from '@dyad/gaussian-splat/training';
import { Command } from 'commander';
import {
  deviceOption,
  forceOption,
  jsonOption,
  numberParser,
  parseCount,
  seedOption,
  withDevice,
} from '../options.js';
import { refuseToReplace, writeTogether } from '../outputs.js';
import { readPhotographs } from '../photographs.js';
import { withProgress } from '../progress.js';
import { withPainter, type Paint } from '../render/painter.js';

interface Options {
  out: string;
  cameras?: string;
  steps: number;
  count: number;
  degree?: number;
  size: number;
  holdOut?: number;
  seed: number;
  device: DeviceKind;
  force?: boolean;
  json?: boolean;
}

const parseDegree = numberParser('0, 1, 2 or 3', (n) => [0, 1, 2, 3].includes(n));
const parseEvery = numberParser('a whole number above 1', (n) => Number.isInteger(n) && n > 1);

export function fitCommand(): Command {
  return new Command('fit')
    .description('train a cloud of splats from calibrated images')
    .argument('<images>', 'a folder of PNG or JPEG files, with their cameras in cameras.json')
    .requiredOption('-o, --out <ply>', 'the splat file to write')
    .option('--cameras <json>', 'the cameras, if they are kept elsewhere')
    .option('--steps <n>', 'one image each', parseCount, 3000)
    .option('--count <n>', 'the most splats', parseCount, 20_000)
    .option('--degree <n>', 'of the harmonics (default: 2, or 0 for under 40 images)', parseDegree)
    .option(
      '--size <pixels>',
      'images are shrunk until their longer side is at most this',
      parseCount,
      800,
    )
    .option(
      '--hold-out <n>',
      'keep every nth image out of training, and score on those',
      parseEvery,
    )
    .addOption(seedOption())
    .addOption(deviceOption())
    .addOption(forceOption())
    .addOption(jsonOption())
    .action(run);
}

async function run(images: string, options: Options): Promise<void> {
  const { out, steps, holdOut = Infinity } = options;
  if (extname(out).toLowerCase() !== '.ply')
    throw new Error(`${out}: Splats are written as PLY; end the name with .ply.`);
  if (!options.force) refuseToReplace([out], 'pass --force to replace it, or choose another name');
  const all = await readPhotographs(
    images,
    options.cameras ?? join(images, 'cameras.json'),
    options.size,
  );
  const heldOut = all.filter((_, i) => (i + 1) % holdOut === 0);
  const training = all.filter((photograph) => !heldOut.includes(photograph));
  if (options.holdOut && heldOut.length === 0) {
    throw new Error(
      `There are ${all.length} images, so --hold-out ${holdOut} keeps none out; give a smaller number.`,
    );
  }

  await withDevice(options.device, async (device) => {
    const fit = await writeTogether(dirname(out), [basename(out)], async (staged) => {
      const result = await withProgress('Fitting', steps, (update) =>
        fitSplats(device, training, { ...options, onStep: ({ step }) => update(step) }),
      );
      await writeFile(staged(basename(out)), writePly(result.splats));
      return result;
    });
    const {
      splats: { count, degree },
      backdrop,
    } = fit;
    const scores = await withPainter(device, async (paint) => ({
      training: await score(fit, training, paint),
      heldOut: await score(fit, heldOut, paint),
    }));
    if (options.json) {
      console.log(
        JSON.stringify({
          out,
          count,
          degree,
          backdrop,
          steps,
          seed: options.seed,
          device: device.info,
          ...scores,
        }),
      );
      return;
    }
    console.log(`Fitted ${count} splats of degree ${degree} on ${device.info.name}, in ${out}.`);
    for (const [{ images, psnr }, which] of [
      [scores.training, 'trained on'],
      [scores.heldOut, 'kept out'],
    ] as const) {
      if (psnr !== null) console.log(`  ${psnr.toFixed(1)} dB on the ${images} images ${which}`);
    }
    if (backdrop !== 'transparent' && backdrop.some((value) => value > 0)) {
      console.log(
        `  The plain background, rgb(${backdrop.map((value) => Math.round(255 * value)).join(', ')}), is not in the file.`,
      );
    }
  });
}

/** The mean of each image's PSNR. */
async function score(
  { splats, backdrop }: Fit,
  photographs: Photograph[],
  paint: Paint,
): Promise<{ images: number; psnr: number | null }> {
  const each: number[] = [];
  for (const photograph of photographs)
    each.push(psnr(await paint([{ cloud: splats }], photograph.camera), photograph, backdrop));
  return {
    images: each.length,
    psnr: each.length > 0 ? each.reduce((sum, value) => sum + value) / each.length : null,
  };
}
