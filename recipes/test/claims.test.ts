import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { encodeWav } from '@dyad/audio';
import { decodeCheckpoint } from '@dyad/core-tensor';
import { Moments } from '@dyad/metrics';
import { axisAngleToQuat, createMotion, JOINT, writeBvh, writeNpz } from '@dyad/smplx';
import { babble, expectClose, noise } from '@dyad/testing';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { sharesByAge, sharesByHead } from '../claims/attention.js';
import { pseudoValues, swapTest } from '../claims/delta-user.js';
import { withStranger } from '../claims/losses.js';
import { riseOver } from '../claims/markdown.js';
import { configOf, readPlan } from '../claims/plan.js';
import { foldsOf } from '../claims/salsa.js';
import { reserve, step } from '../claims/steps.js';
import { mean } from '../starter/measure.js';

const beside = (name) => fileURLToPath(new URL(`../claims/${name}`, import.meta.url));

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return (...names) => join(folder, ...names);
}

test('one command trains and tabulates every tower', async () => {
  const path = scratch();
  // People who wave a forearm for two seconds, each at their own phase.
  const takes = ['corpus/training/0', 'corpus/held-out/1', 'test/2', 'test/3'];
  [...takes, 'salsa/x', 'salsa/y', 'salsa/z'].forEach((take, index) => {
    mkdirSync(path(take), { recursive: true });
    ['a', 'b'].forEach((who, seat) => {
      const motion = createMotion(60, 30);
      for (let frame = 0; frame < 60; frame++) {
        const bend = Math.sin(frame / 5 + 2 * index + seat);
        axisAngleToQuat(motion.rotations, (frame * 55 + JOINT.left_elbow) * 4, [0, bend, 0], 0);
      }
      if (!takes.includes(take)) return writeFileSync(path(take, `${who}.bvh`), writeBvh(motion));
      const voice = Float32Array.from(babble(2 * index + seat, 2, 24_000));
      writeFileSync(path(take, `${who}.npz`), writeNpz(motion));
      writeFileSync(path(take, `${who}.wav`), encodeWav([voice]));
    });
  });
  const options = { steps: 2, batch: 2, frames: 4 };
  const parts = [{ name: 'elbow', joints: [JOINT.left_elbow], stages: 1 }];
  const stages = {
    codec: { config: { parts, width: 8, codeDim: 4, codebookSize: 8 }, options },
    tower: { config: { blocks: 1, width: 16, headDim: 4, hidden: 16, speechWindow: 4 }, options },
  };
  const plan = {
    ablations: { ...stages, clips: 2, seconds: 2 },
    salsa: { ...stages, folds: 3, seeds: 1 },
  };
  writeFileSync(path('plan'), JSON.stringify(plan));
  const paths = ['plan', 'corpus', 'test', 'salsa', 'out'].flatMap((name) => [
    `--${name}`,
    path(name),
  ]);
  const recipe = ['--import=tsx', '--conditions=@dyad/source', beside('run.ts'), ...paths];

  const runs = ['ablations', 'salsa'].map((name) =>
    promisify(execFile)(process.execPath, [...recipe, name]),
  );
  const stdout = (await Promise.all(runs)).map((run) => run.stdout).join('');
  expect(stdout).not.toMatch(/NaN/);
  const rowsOf = (name) =>
    stdout
      .split('\n')
      .map((line) =>
        line
          .split('|')
          .map((cell) => cell.trim())
          .slice(1, -1),
      )
      .filter(([first]) => first === name);
  const switches = {
    full: undefined,
    'no-self-attention': 'selfAttention',
    'no-partner': 'partner',
    'no-cross-attention': 'crossAttention',
    'no-cross-rope': 'crossRope',
  };
  for (const [name, off] of Object.entries(switches)) {
    const file = readFileSync(path('out/ablations/models', name, 'model.safetensors'));
    const { tower } = decodeCheckpoint(file).config;
    expect(Object.values(switches).filter((key) => tower[key] === false)).toEqual(off ? [off] : []);
    const isBlind = off === 'selfAttention' || off === 'partner';
    const [losses, scores] = [rowsOf(name)[0], rowsOf(name).at(-2)];
    expect(losses[1]).toMatch(/^\d\.\d+ ± \d\.\d+$/);
    expect(losses[3] === '0.0000 ± 0.0000', name).toBe(isBlind);
    if (isBlind) expect(scores.at(-1)).toBe('0.0 ± 0.0');
  }
  expect(
    readFileSync(path('out/ablations/attention.svg'), 'utf8').match(/<polyline/g),
  ).toHaveLength(8);
  expect(rowsOf('Trained without the partner')[0][2]).toMatch(/^-?\d\.\d+ ± \d\.\d+$/);
  expect(['x', 'y', 'z'].flatMap(rowsOf)).toHaveLength(3);
}, 600_000);

test('a step that stopped is taken up, one that ended is not, and the settings may not change', () => {
  const path = scratch();
  reserve(path('out'), { steps: 1 });
  const seen = [];
  const make = (unfinished) => {
    seen.push(readdirSync(unfinished));
    writeFileSync(join(unfinished, 'state'), '');
    if (seen.length === 1) throw new Error('stopped');
  };
  expect(() => step(path('out/tower'), make)).toThrow('stopped');
  reserve(path('out'), { steps: 1 });
  for (let run = 0; run < 2; run++)
    expect(readdirSync(step(path('out/tower'), make))).toEqual(['state']);
  expect(seen).toEqual([[], ['state']]);
  expect(() => reserve(path('out'), { steps: 2 })).toThrow(/begun with other settings/);
});

test('the published plan gives valid configurations', () => {
  const { ablations, salsa } = readPlan(beside('plan.json'));
  expect([ablations, salsa].map((stages) => configOf(stages).tower.crossAttention)).toEqual([
    true,
    false,
  ]);
});

test('each take is scored once, by a fold that neither trains on it nor watches it', () => {
  const property = fc.property(fc.integer({ min: 3, max: 9 }), fc.nat(20), (count, more) => {
    const takes = Array.from({ length: count + more }, (_, i) => `${i}`).sort();
    const folds = foldsOf(takes, count);
    expect(folds.flatMap(({ scored }) => scored).sort()).toEqual(takes);
    for (const sides of folds.map(Object.values)) {
      expect(sides.flat().sort()).toEqual(takes);
      expect(sides).not.toContainEqual([]);
    }
  });
  fc.assert(property, { seed: 1 });
});

test("a stranger takes A's place only, and starts again when too short", () => {
  const own = { frames: 3, codes: Int32Array.from({ length: 12 }, (_, i) => i) };
  const stranger = { frames: 2, codes: Int32Array.from({ length: 8 }, (_, i) => 20 + i) };
  expect([...withStranger(own, stranger).codes]).toEqual([
    20, 21, 2, 3, 24, 25, 6, 7, 20, 21, 10, 11,
  ]);
});

test('a rise has the interval of a paired t test', () => {
  // Differences of 1, 2 and 3: the standard error is 1 / √3, and t is 4.303 at 2 degrees of freedom.
  expect(riseOver([10, 50, 90], [11, 52, 93], 3)).toBe('2.000 ± 2.484');
});

test('attention is averaged over frames, then heads', () => {
  const frames = [
    [1, 0, 0.5, 0.5],
    [0.5, 0.5, 0, 1],
  ].map((weights) => ({ blocks: 1, heads: 2, window: 2, weights }));
  expect(sharesByHead(frames)).toEqual([
    [0.75, 0.25],
    [0.25, 0.75],
  ]);
  expect(sharesByAge(frames.slice(0, 1))).toEqual([0.75, 0.25]);
});

test("the jackknife's pseudo-values of a mean are the items", () => {
  expectClose(pseudoValues(3, [4, 3.5, 1.5]), [1, 2, 6], 1e-12);
});

test('the swap test tells an agent who follows the partner from one who does not', () => {
  const groupsWith = (coupling, trial) =>
    Array.from({ length: 12 }, (_, group) => {
      const partner = noise(100 * trial + 4 * group, 200);
      const pair = (seed, follows) => {
        const own = noise(100 * trial + 4 * group + seed, 200);
        const data = [...partner].flatMap((a, i) => [a, follows * a + own[i]]);
        return new Moments().add({ data, shape: [200, 2] });
      };
      return { real: pair(1, 1), matched: pair(2, coupling), shuffled: pair(3, 0) };
    });
  expect(swapTest(groupsWith(1, 0), 99)).toBeLessThan(0.03);
  // With nothing to find, p is uniform: the mean of 20 is 0.5, with a standard error of 0.065.
  const chances = Array.from({ length: 20 }, (_, trial) => swapTest(groupsWith(0, trial), 49));
  expectClose([mean(chances)], [0.5], 0.2);
});
