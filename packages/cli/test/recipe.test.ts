import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { decodeCheckpoint } from '@dyad/core-tensor';
import { JOINT } from '@dyad/smplx';
import { seamlessPair, serveSeamless, writeSeamless } from '@dyad/testing/seamless';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, workspace } from './run.js';

const page = readFileSync(new URL('../../../docs/recipe.md', import.meta.url), 'utf8');
const firstBlock = (language) => new RegExp(`\`\`\`${language}\\n([^]*?)\\n\`\`\``).exec(page)[1];

const ELBOWS = { name: 'elbows', joints: [JOINT.left_elbow, JOINT.right_elbow], stages: 1 };
const SMALL = {
  model: {
    codec: { parts: [ELBOWS], width: 16, dilations: [1], codeDim: 4, codebookSize: 8 },
    tower: {
      blocks: 1,
      width: 16,
      heads: 2,
      crossHeads: 2,
      headDim: 8,
      hidden: 16,
      motionWindow: 8,
    },
  },
  codec: { steps: 60, batch: 4, frames: 8, learningRate: 0.02, reportEvery: 20 },
  tower: { steps: 60, batch: 4, microBatch: 2, learningRate: 0.02, reportEvery: 20 },
  eval: { resamples: 10, threads: 1 },
  device: 'wasm',
};

const SPLITS = ['train', 'train', 'train', 'dev', 'test', 'test', 'test'];
const takesOf = (splits) =>
  splits.flatMap((split, i) =>
    seamlessPair(i + 1, { split, seconds: 3, sampleRate: 24_000, face: false }),
  );

test("the page's commands take a corpus from its server to the paper's table, through a kill", async () => {
  const { path, dyad, motion } = workspace();
  const server = await serveSeamless(takesOf(SPLITS));
  onTestFinished(() => server.close());
  const recipe = { ...JSON.parse(firstBlock('json')), ...SMALL, ablations: ['partner'] };
  writeFileSync(path('recipe.json'), JSON.stringify(recipe));
  const commands = firstBlock('sh')
    .split('\n')
    .map((line) => line.split(' ').slice(1));
  const last = commands.pop();
  for (const args of commands) {
    const local = args[1] === 'fetch' ? ['--from', server.url, '--yes'] : [];
    await promisify(execFile)(process.execPath, [BIN, ...args, ...local], { cwd: path() });
  }

  const child = spawn(process.execPath, [BIN, ...last], { cwd: path() });
  const exit = once(child, 'exit');
  let reports = 0;
  for await (const line of createInterface(child.stderr)) {
    if (line.startsWith('step 20/') && ++reports === 2) child.kill('SIGKILL');
  }
  expect([reports, (await exit)[1]]).toEqual([2, 'SIGKILL']);
  const { rows } = JSON.parse(dyad(...last, '--json'));

  expect(rows.map(({ name }) => name)).toEqual(['GT', 'GT (Random)', 'full', 'without-partner']);
  for (const { scores, counts } of rows.slice(2)) {
    expect(counts.clips).toBe(3);
    for (const name of ['fgd', 'diversity', 'pairedFd'])
      expect(scores[name].value).toBeGreaterThan(0);
  }
  // A model that cannot see its partner moves alike beside any.
  expect(rows[3].scores.deltaUser.value).toBe(0);
  expect(rows[2].scores.deltaUser.value).toEqual(expect.any(Number));
  const log = readFileSync(path('run/full.log.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(log.map(({ step }) => step)).toEqual([20, 40, 60]);
  expect(log[2].loss).toBeLessThan(0.75 * Math.log(8));
  expect(decodeCheckpoint(readFileSync(path('run/full.safetensors'))).data).toMatch(
    /^3 conversations/,
  );
  const scored = readdirSync(path('run/generated/full'));
  expect(scored.map((name) => name.slice(4, 9))).toEqual(['S0005', 'S0006', 'S0007']);
  const [partner, stranger] = ['generated', 'shuffled'].map(
    (folder) => motion(`run/${folder}/full/${scored[0]}/a.npz`).rotations,
  );
  expect(Buffer.from(stranger.buffer).equals(Buffer.from(partner.buffer))).toBe(false);
  const { rotations } = motion(`run/generated/full/${scored[0]}/b.npz`);
  const bends = rotations.filter((_, i) => i % 220 === 4 * JOINT.left_elbow + 1);
  expect(Math.max(...bends) - Math.min(...bends)).toBeGreaterThan(0.1);
  expect(readFileSync(path('run/table.md'), 'utf8')).toMatch(/^\| without-partner +\|/m);

  const stamps = () =>
    ['results.json', `generated/full/${scored[0]}/b.npz`].map(
      (name) => statSync(path('run', name)).mtimeMs,
    );
  const before = stamps();
  expect(dyad(...last)).toMatch(/^without-partner /m);
  expect(stamps()).toEqual(before);
  writeFileSync(
    path('recipe.json'),
    JSON.stringify({ ...recipe, tower: { ...SMALL.tower, learningRate: 0.1 } }),
  );
  const { stderr } = await promisify(execFile)(process.execPath, [BIN, ...last], {
    cwd: path(),
  }).catch((error) => error);
  expect(stderr).toMatch(/error: .*learning-rate was 0.02 and is now 0.1/);
});

test('a recipe is checked before its first stage, and a dry run prints its commands', () => {
  const { path, dyad, refusal } = workspace();
  writeSeamless(path('lab/all'), takesOf(['train', 'dev', 'test', 'test']));
  writeSeamless(path('lab/dev'), takesOf(['dev', 'dev']));
  const recipe = (fields) => {
    writeFileSync(
      path('lab/r.json'),
      `\ufeff${JSON.stringify({ corpus: 'all', out: 'my run', ...fields })}\r\n`,
    );
    return ['train', 'recipe', 'lab/r.json'];
  };
  const lines = dyad(
    ...recipe({ preset: 'paper', ablations: true }),
    '--dry-run',
    '--launcher',
    'torchrun --standalone',
  )
    .trim()
    .split('\n');
  expect(lines).toHaveLength(3 + 5 * 3 + 1);
  expect(lines[3]).toMatch(
    /^torchrun --standalone -m dyad_twin.train dyaplex 'my run\/prepared' .*--steps 30000 --batch 512 .*--learning-rate 0.0003/,
  );
  expect(refusal(...recipe({ eval: { resample: 5 } }))).toMatch(
    /r\.json: In "eval": unknown option '--resample'/,
  );
  expect(refusal(...recipe({ corpus: 'dev' }))).toMatch(
    /both trained on and scored; fetch the test split/,
  );
  expect(readdirSync(path('lab')).sort()).toEqual(['all', 'dev', 'r.json']);
  mkdirSync(path('lab/my run/notes'), { recursive: true });
  expect(refusal(...recipe({}))).toMatch(/no recipe made/);
});
