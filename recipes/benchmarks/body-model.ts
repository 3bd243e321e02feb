// Times reading and posing a made-up SMPL-X of full size, with dense pose correctives and all 55
// joints turned, beside the `smplx` Python package on one thread. Times are the processor's, so a
// busy machine changes them little. Prints a Markdown table.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { JOINT_COUNT, PARENTS, poseBody, readBodyModel, shapeBody } from '@dyad/smplx';
import { seeded } from '../../testing/seeded.js';
import { zipSync } from 'fflate';
import { median } from '../../bench/harness/measure.js';
import { writeNpy } from '../../packages/smplx/src/files/npy.js';

const { values } = parseArgs({
  options: {
    python: { type: 'string', default: 'python3' },
    frames: { type: 'string', default: '60' },
  },
});

const [VERTICES, TRIANGLES] = [10_475, 20_908];
/** Joints that move each vertex, and vertices that place each joint. */
const [INFLUENCES, SUPPORTS] = [8, 32];
const PEER = fileURLToPath(new URL('../../python/benchmarks/body_model.py', import.meta.url));

const random = seeded(1);
const noise = (scale: number) => (): number => scale * (2 * random() - 1);

function array(shape: number[], value: (index: number) => number): Uint8Array {
  const numbers = new Float64Array(shape.reduce((product, size) => product * size));
  for (let i = 0; i < numbers.length; i++) numbers[i] = value(i);
  return writeNpy('<f8', shape, numbers);
}

/** Each row is the mean of `count` columns. */
const means = (rows: number, columns: number, count: number): Uint8Array =>
  array(
    [rows, columns],
    (i) => Number((i + 7 * Math.floor(i / columns)) % columns < count) / count,
  );

function writeModel(path: string): void {
  const arrays = {
    v_template: array([VERTICES, 3], noise(0.8)),
    f: array([TRIANGLES, 3], (i) => i % VERTICES),
    shapedirs: array([VERTICES, 3, 400], noise(0.01)),
    posedirs: array([VERTICES, 3, 9 * (JOINT_COUNT - 1)], noise(0.001)),
    J_regressor: means(JOINT_COUNT, VERTICES, SUPPORTS),
    weights: means(VERTICES, JOINT_COUNT, INFLUENCES),
    kintree_table: array([2, JOINT_COUNT], (i) => PARENTS[i] ?? i - JOINT_COUNT),
    hands_meanl: array([45], noise(1)),
    hands_meanr: array([45], noise(1)),
    hands_componentsl: array([45, 45], noise(1)),
    hands_componentsr: array([45, 45], noise(1)),
    lmk_faces_idx: array([51], (i) => i),
    lmk_bary_coords: array([51, 3], () => 1 / 3),
  };
  const members = Object.entries(arrays).map(([name, bytes]) => [`${name}.npy`, bytes]);
  writeFileSync(path, zipSync(Object.fromEntries(members), { level: 0 }));
}

function timed<Result>(work: () => Result): [milliseconds: number, Result] {
  const start = process.cpuUsage();
  const result = work();
  const { user, system } = process.cpuUsage(start);
  return [(user + system) / 1000, result];
}

const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
try {
  const [modelPath, posesPath] = [join(folder, 'SMPLX_NEUTRAL.npz'), join(folder, 'poses.json')];
  const poses = Array.from({ length: Number(values.frames) }, () =>
    Array.from({ length: 3 * JOINT_COUNT }, noise(0.5)),
  );
  writeModel(modelPath);
  writeFileSync(posesPath, JSON.stringify(poses));

  const [load, body] = timed(() => shapeBody(readBodyModel(readFileSync(modelPath))));
  const pose = median(poses.map((pose) => timed(() => poseBody(body, { pose }))[0]));
  const expression = Array.from({ length: 100 }, noise(1));
  const expressive = median(
    poses.map((pose) => timed(() => poseBody(body, { pose, expression }))[0]),
  );

  const peer: { load: number; times: number[]; vertices: number[] } = JSON.parse(
    execFileSync(values.python, [PEER, modelPath, posesPath], {
      encoding: 'utf8',
      maxBuffer: 2 ** 24,
    }),
  );
  const { vertices } = poseBody(body, { pose: poses.at(-1) });
  const gap = vertices.reduce(
    (most, value, i) => Math.max(most, Math.abs(value - peer.vertices[i])),
    0,
  );
  const row = (label: string, ours: number, theirs?: number): string =>
    `| ${label} | ${ours.toFixed(1)} | ${theirs?.toFixed(1) ?? ''} | ${theirs ? (ours / theirs).toFixed(2) : ''} |`;
  console.log('| Processor milliseconds | dyad | smplx | Ratio |\n| --- | --- | --- | --- |');
  console.log(row('Reading the file', load, peer.load));
  console.log(row('A pose', pose, median(peer.times)));
  console.log(row('A pose with 100 expression values', expressive));
  console.log(`\nThe vertices differ by at most ${gap.toExponential(1)} m.`);
} finally {
  rmSync(folder, { recursive: true });
}
