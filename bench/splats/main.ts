// `npm run bench:splats`: times dyad's splat renderer and PlayCanvas's in turn, in one Chromium.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { splatAvatar } from '@dyad/avatar';
import { boundsOf, lookAt, renderOnCpu, toBytes, writePly } from '@dyad/gaussian-splat';
import type { Splats, Vector, Viewpoint } from '@dyad/gaussian-splat';
import { readSplatFile } from '@dyad/gaussian-splat/node';
import { PERSON_A_URL } from '@dyad/starter';
import { PNG } from 'pngjs';
import { withPage } from '../../testing/browser.js';
import type { Result } from './page.js';

const USAGE = `Usage: npm run bench:splats -- [<splat file>...] [options]

Circles each cloud, or the starter's person as 100,000 splats, and gives the median time of a frame.

  --size <w>x<h>  of the picture; 1280x720 by default
  --frames <n>    timed for each renderer; 9 by default
  --every-splat   has PlayCanvas draw the smallest splats too, as dyad does
  --gpu           opens a window on this machine's GPU, in place of Chromium's software adapter
  --json          prints an array of { name, ms, peer, peerMs, ... }`;

const PICTURES = 'out/bench-splats';
/** Against the plain rasteriser, over the pixels that either lights. */
const LEAST_DECIBELS = 25;
const RADIANS_A_FRAME = 0.02;

interface Subject {
  name: string;
  cloud: Splats;
  up: Vector;
}

/** The camera moves in every frame, so that no renderer can keep its order. */
function orbit({ cloud, up }: Subject, frames: number, [width, height]: number[]): Viewpoint[] {
  const { centre: target, radius } = boundsOf(cloud);
  return Array.from({ length: frames + 1 }, (_, frame) => {
    const [x, y, z] = target;
    const [turn, distance] = [frame * RADIANS_A_FRAME, 2.8 * radius];
    const eye: Vector = [x + distance * Math.sin(turn), y, z + distance * Math.cos(turn)];
    return { eye, target, up, width, height, fieldOfView: 40 };
  });
}

/** The PSNR of RGBA bytes over black. The empty background would flatter it, and is left out. */
function decibels(actual: Uint8Array, expected: ArrayLike<number>): number {
  let [error, count] = [0, 0];
  for (let i = 0; i < actual.length; i++) {
    if (i % 4 === 3 || actual[i] + expected[i] === 0) continue;
    error += ((actual[i] - expected[i]) / 255) ** 2;
    count++;
  }
  return -10 * Math.log10(error / count);
}

async function compare(
  subject: Subject,
  views: Viewpoint[],
  flags: { gpu: boolean; 'every-splat': boolean },
) {
  const args = JSON.stringify(['splats.ply', views, flags['every-splat']]);
  const results = await withPage(
    join(import.meta.dirname, 'page.ts'),
    { 'splats.ply': writePly(subject.cloud) },
    (page) => page.evaluate<Result[]>(`entry.race(...${args})`),
    { hardware: flags.gpu },
  );
  const last = lookAt(views[views.length - 1]);
  const expected = toBytes(renderOnCpu([{ cloud: subject.cloud }], last), [0, 0, 0]);
  const [ours, peer] = results.map((result) => {
    const png = Buffer.from(result.picture.split(',')[1], 'base64');
    const path = join(PICTURES, `${subject.name}.${result.name.split(' ')[0]}.png`);
    mkdirSync(PICTURES, { recursive: true });
    writeFileSync(path, png);
    const agreement = decibels(PNG.sync.read(png).data, expected);
    if (!(agreement >= LEAST_DECIBELS))
      throw new Error(`${path} is only ${agreement.toFixed(1)} dB from the plain rasteriser's.`);
    return { ...result, agreement };
  });
  return {
    name: `${subject.name}, ${subject.cloud.count} splats, ${last.width}x${last.height}`,
    ms: ours.ms,
    peer: peer.name,
    peerMs: peer.ms,
    decibels: ours.agreement,
    peerDecibels: peer.agreement,
    adapter: `${ours.adapter}${ours.software ? ', which is software' : ''}`,
  };
}

async function load(file?: string): Promise<Subject> {
  if (file) return { name: basename(file), cloud: await readSplatFile(file), up: [0, -1, 0] };
  const person = await splatAvatar(readFileSync(PERSON_A_URL), { count: 100_000, degree: 2 });
  return {
    name: 'person',
    cloud: { ...person, skin: undefined, morphs: undefined },
    up: [0, 1, 0],
  };
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      size: { type: 'string', default: '1280x720' },
      frames: { type: 'string', default: '9' },
      'every-splat': { type: 'boolean', default: false },
      gpu: { type: 'boolean', default: false },
      json: { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) return console.log(USAGE);
  if (!/^[1-9]\d*x[1-9]\d*$/.test(values.size)) throw new Error('Give --size as in 1280x720.');
  if (!/^[1-9]\d*$/.test(values.frames)) throw new Error('Give --frames a whole number above 0.');

  const print = values.json ? console.error : console.log;
  const rows = [];
  for (const file of positionals.length > 0 ? positionals : [undefined]) {
    const subject = await load(file);
    const views = orbit(subject, Number(values.frames), values.size.split('x').map(Number));
    const row = await compare(subject, views, values);
    rows.push(row);
    print(`${row.name}, on ${row.adapter}`);
    print(`  dyad: ${row.ms.toFixed(1)} ms, ${row.decibels.toFixed(1)} dB`);
    print(`  ${row.peer}: ${row.peerMs.toFixed(1)} ms, ${row.peerDecibels.toFixed(1)} dB`);
    print(`  dyad is ${(row.peerMs / row.ms).toFixed(2)} times as fast`);
  }
  print(`Decibels are against the plain rasteriser. The pictures are in ${PICTURES}.`);
  if (values.json) console.log(JSON.stringify(rows, null, 2));
}

await main().catch((error: Error) => {
  console.error(`error: ${error.message.split('\n')[0]}`);
  process.exitCode = 1;
});
