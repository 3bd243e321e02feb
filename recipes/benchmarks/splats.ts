// Times each stage of a frame of one skinned avatar of degree 2 at 1080p, at three sizes, beside the
// CPU rasteriser on the same scene. Prints a Markdown table.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { posePerson, splatAvatar } from '@dyad/avatar';
import { createDevice } from '@dyad/core-tensor/node';
import { lookAt, renderOnCpu, SplatRenderer, type Stage } from '@dyad/gaussian-splat';
import { createMotion } from '@dyad/smplx';
import { PERSON_A_URL } from '@dyad/starter';
import { median } from '../../bench/harness/measure.js';

const { values } = parseArgs({
  options: {
    counts: { type: 'string', multiple: true, default: ['100000', '500000', '1310720'] },
    tuning: { type: 'string' },
    runs: { type: 'string', default: '3' },
  },
});

const { tuning } = values;
if (tuning !== undefined && tuning !== 'hardware' && tuning !== 'software')
  throw new Error('Give --tuning as hardware or software.');

const STAGES: Stage[] = ['project', 'depth sort', 'tile lists', 'tile sort', 'composite'];
const camera = lookAt({ eye: [0, 1.1, 2.6], target: [0, 0.9, 0], width: 1920, height: 1080 });
const avatar = readFileSync(PERSON_A_URL);
const pose = (await posePerson({ avatar, motion: createMotion(1, 30) }))(0);
const printRow = (cells: string[]): void => console.log(`| ${cells.join(' | ')} |`);

const device = await createDevice({ kind: 'webgpu', limits: 'default' });
console.log(
  `Milliseconds on ${device.info.name}${device.info.software ? ', which is software' : ''}\n`,
);
const headings = ['Splats', ...STAGES, 'All', 'Per 100,000', 'CPU rasteriser', 'Against it'];
printRow(headings);
printRow(headings.map(() => '---'));

for (const count of values.counts.map(Number)) {
  const cloud = await splatAvatar(avatar, { count, degree: 2 });
  const renderer = new SplatRenderer(device.gpu as GPUDevice, { tuning });
  const scene = [{ ...pose, cloud: renderer.upload(cloud) }];
  const runs: Record<Stage, number>[] = [];
  for (let run = 0; run < Number(values.runs); run++)
    runs.push(await renderer.profile(scene, camera));
  renderer.dispose();

  const start = performance.now();
  renderOnCpu([{ ...pose, cloud }], camera);
  const onCpu = performance.now() - start;
  const stages = STAGES.map((stage) => median(runs.map((times) => times[stage])));
  const all = stages.reduce((sum, time) => sum + time);
  const times = [...stages, all, (1e5 * all) / count, onCpu].map((time) =>
    time.toFixed(time < 20 ? 2 : 0),
  );
  printRow([count.toLocaleString('en'), ...times, (all / onCpu).toFixed(3)]);
}
device.dispose();
