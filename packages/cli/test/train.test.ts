import { spawnSync } from 'node:child_process';
import {
  copyFileSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { encodeWav } from '@dyad/audio';
import { decodeCheckpoint, encodeCheckpoint, Random } from '@dyad/core-tensor';
import { PRESETS } from '@dyad/dyaplex';
import { FLOW_PRESETS } from '@dyad/flow-dit';
import { axisAngleToQuat, createMotion, JOINT, writeNpz } from '@dyad/smplx';
import { expect, test } from 'vitest';
import { formatLog, parseLog } from '../src/training/log.js';
import { plotLosses } from '../src/training/plot.js';
import { residentWorkspace } from './resident-run.js';
import { BIN, sampleVoices } from './run.js';

const KILLER = new URL('killer.js', import.meta.url).href;
/** Ends standard error with the process's peak memory, in bytes. */
const METER =
  'data:text/javascript,process.on("exit",()=>console.error(`${1024*process.resourceUsage().maxRSS}`))';

const voices = await sampleVoices(2, 8);
const CONFIG = {
  codec: {
    ...PRESETS.starter.codec,
    parts: [{ name: 'elbow', joints: [JOINT.left_elbow], stages: 2 }],
    width: 16,
    codeDim: 4,
    codebookSize: 16,
  },
  tower: {
    ...PRESETS.starter.tower,
    blocks: 1,
    width: 32,
    headDim: 8,
    hidden: 48,
    motionWindow: 18,
  },
};

/** Three conversations of people who wave a forearm, each at their own phase. */
function withCorpus() {
  const space = residentWorkspace();
  for (let index = 0; index < 3; index++) {
    mkdirSync(space.path(`corpus/${index}`), { recursive: true });
    for (const [speaker, who] of ['a', 'b'].entries()) {
      const motion = createMotion(180, 30);
      for (let frame = 0; frame < 180; frame++) {
        const bend = Math.sin(frame / 5 + 2 * index + speaker);
        axisAngleToQuat(motion.rotations, (frame * 55 + JOINT.left_elbow) * 4, [0, bend, 0], 0);
      }
      writeFileSync(space.path(`corpus/${index}/${who}.npz`), writeNpz(motion));
      writeFileSync(space.path(`corpus/${index}/${who}.wav`), encodeWav([voices[speaker]]));
    }
  }
  writeFileSync(space.path('tiny.json'), JSON.stringify(CONFIG));
  const settings = [
    'corpus',
    '--config',
    'tiny.json',
    '--batch',
    '4',
    '--learning-rate',
    '0.01',
    '--json',
  ];
  const train = async (model, out, steps, ...more) =>
    (await space.dyad('train', model, ...settings, '-o', out, '--steps', `${steps}`, ...more))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  return { ...space, settings, train };
}

test('codec and tower both learn, and the result animates', async () => {
  const { dyad, train, path, motion } = withCorpus();
  const codec = await train('codec', 'codec.safetensors', 150, '--report-every', '10');
  expect(codec.at(-1).heldOutLoss).toBeLessThan(codec[0].heldOutLoss / 4);
  const tower = await train('dyaplex', 'model.safetensors', 200, '--codec', 'codec.safetensors');
  expect(tower.map(({ step }) => step)).toEqual([100, 200]);
  expect(tower[1].heldOutLoss).toBeLessThan(0.75 * Math.log(16));

  const checkpoint = decodeCheckpoint(readFileSync(path('model.safetensors')));
  expect(checkpoint).toMatchObject({
    kind: 'dyaplex',
    config: CONFIG,
    data: '2 conversations of "corpus"',
  });
  await dyad('animate', 'corpus/0/a.wav', '-o', 'out', '--model', 'model.safetensors');
  const bends = motion('out/b.npz').rotations.filter(
    (_, i) => i % 220 === JOINT.left_elbow * 4 + 1,
  );
  expect(Math.max(...bends) - Math.min(...bends)).toBeGreaterThan(0.6);
});

const FILES = ['safetensors', 'state.safetensors', 'log.jsonl', 'loss.svg'];

test('a run that is killed in any of its writes resumes to the very same files', async () => {
  const { dyad, train, settings, path } = withCorpus();
  const run = ['--report-every', '4', '--micro-batch', '3', '--schedule', 'cosine'];
  const printed = await train('codec', 'straight/c.safetensors', 12, ...run);
  const args = [
    'train',
    'codec',
    ...settings,
    '-o',
    'cut/c.safetensors',
    '--steps',
    '12',
    ...run,
    '--resume',
  ];
  // The first state; the first checkpoint; the second log; and the last plot, when no step is left.
  for (const write of [1, 2, 6, 7]) {
    const { signal } = spawnSync(process.execPath, ['--import', KILLER, BIN, ...args], {
      cwd: path(),
      env: { ...process.env, KILL_IN_WRITE: `${write}` },
    });
    expect(signal).toBe('SIGKILL');
  }
  expect(await dyad(...args)).toBe('');
  expect(readdirSync(path('cut'))).toEqual(FILES.map((ending) => `c.${ending}`).sort());
  for (const name of readdirSync(path('cut')))
    expect(readFileSync(path('cut', name)).equals(readFileSync(path('straight', name))), name).toBe(
      true,
    );
  const lines = readFileSync(path('cut/c.log.jsonl'), 'utf8').trim().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toEqual(printed);
  expect(readFileSync(path('cut/c.loss.svg'), 'utf8')).toContain(
    `at step ${printed.findLast(({ kept }) => kept).step}<`,
  );

  writeFileSync(path('c.log.jsonl'), `\ufeff${lines.join('\r\n')}\r\n\r\n`);
  await dyad('train', 'plot', 'c.log.jsonl');
  expect(readFileSync(path('c.loss.svg'), 'utf8')).toBe(
    readFileSync(path('cut/c.loss.svg'), 'utf8').replace('c.safetensors', 'c'),
  );
});

test('a damaged log is plotted or refused in one line', () => {
  const entry = { loss: 3, heldOutLoss: 2.5, learningRate: 0.01, gradientNorm: 1, kept: true };
  const text = formatLog([10, 20].map((step) => ({ step, ...entry })));
  const random = new Random(1);
  const junk = ['', '0', '-', 'e30', 'e-30', 'e999', 'null', '\n', '"'];
  const outcomes = Array.from({ length: 500 }, () => {
    const at = random.integer(text.length);
    const mutant = text.slice(0, at) + junk[random.integer(9)] + text.slice(at + random.integer(2));
    try {
      return plotLosses('c', parseLog(Buffer.from(mutant)), 20);
    } catch (error) {
      return error.message;
    }
  });
  const plots = outcomes.filter((outcome) => !/^Line \d is not a report; .+$/.test(outcome));
  expect(plots.length).toBeGreaterThan(20);
  expect(plots.length).toBeLessThan(250);
  for (const plot of plots) expect(plot).toMatch(/^<svg(?![^]*(NaN|Infinity))/);
});

test('a changed corpus is not resumed, and a diverging run keeps its last good checkpoint', async () => {
  const { train, refusal, settings, path } = withCorpus();
  await train('codec', 'c', 2);
  const run = ['--codec', 'c', '--report-every', '1'];
  // At this rate, weight decay multiplies the matrices by -99 in each step.
  const message = await refusal(
    'train',
    'dyaplex',
    ...settings,
    '-o',
    'f',
    '--steps',
    '20',
    ...run,
    '--learning-rate',
    '1000',
  );
  const log = readFileSync(path('f.log.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const { step } = log.findLast(({ kept }) => kept);
  expect(message).toMatch(`is not finite at step ${log.length + 1}; `);
  expect(message).toMatch(`f holds the weights of step ${step},`);
  const { tensors } = decodeCheckpoint(readFileSync(path('f')), 'dyaplex');
  expect(Object.values(tensors).every(({ data }) => data.every(Number.isFinite))).toBe(true);

  copyFileSync(path('corpus/0/a.npz'), path('corpus/1/a.npz'));
  expect(
    await refusal('train', 'codec', ...settings, '-o', 'c', '--steps', '4', '--resume'),
  ).toMatch(/another corpus/);
});

/** Lengthens the first training shard and its tokens `times` over, and lists `copies` links to each. */
function inflate(folder, times, copies) {
  const manifest = JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8'));
  const [{ name, frames, stretches }] = manifest.training;
  manifest.training = Array.from({ length: copies }, (_, i) => ({
    name: `copy-${i}`,
    frames: times * frames,
    stretches: stretches?.map(() => [[0, times * frames]]),
  }));
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest));
  for (const file of readdirSync(folder, { recursive: true })) {
    if (basename(file) !== `${name}.safetensors`) continue;
    const path = join(folder, file);
    const shard = decodeCheckpoint(readFileSync(path));
    for (const [key, tensor] of Object.entries(shard.tensors)) {
      const time = ['motion', 'valid'].includes(key) ? 1 : 0;
      const data = new tensor.data.constructor(times * tensor.data.length);
      for (let i = 0; i < times; i++) data.set(tensor.data, i * tensor.data.length);
      shard.tensors[key] = { data, shape: tensor.shape.with(time, times * tensor.shape[time]) };
    }
    writeFileSync(path, encodeCheckpoint(shard));
    for (const copy of manifest.training)
      linkSync(path, join(dirname(path), `${copy.name}.safetensors`));
  }
}

test('shards give the weights that the corpus gives, in memory that does not grow with them', async () => {
  const { dyad, train, refusal, path } = withCorpus();
  const options = ['--batch', '4', '--learning-rate', '0.01', '--steps', '3'];
  const expectSame = (one, other) =>
    expect(readFileSync(path(one)).equals(readFileSync(path(other))), other).toBe(true);
  const peakOf = (...args) => {
    const { stderr, status } = spawnSync(
      process.execPath,
      ['--import', METER, BIN, 'train', ...args, ...options],
      { cwd: path(), encoding: 'utf8' },
    );
    expect(status, stderr).toBe(0);
    return Number(stderr.trim().split('\n').at(-1));
  };
  await train('codec', 'codec', 3);
  await train('dyaplex', 'tower', 3, '--codec', 'codec');
  await dyad(
    'data',
    'prepare',
    'corpus',
    '-o',
    'ready',
    '--config',
    'tiny.json',
    '--codec',
    'codec',
  );
  const flow = { ...FLOW_PRESETS.starter, layers: 1, width: 16, heads: 2, hidden: 16 };
  writeFileSync(path('flow.json'), JSON.stringify(flow));
  await dyad(
    'data',
    'prepare',
    'corpus',
    '-o',
    'ready-flow',
    '--model',
    'flow',
    '--config',
    'flow.json',
  );
  const runs = {
    codec: ['ready'],
    dyaplex: ['ready', '--codec', 'codec'],
    flow: ['ready-flow'],
  };
  const peaks = (size) =>
    Object.entries(runs).map(([model, args]) => peakOf(model, ...args, '-o', `${size}-${model}`));
  const small = peaks('small');
  expectSame('codec', 'small-codec');
  expectSame('tower', 'small-dyaplex');
  expect(await refusal('train', 'flow', 'ready', '-o', 'x')).toMatch(/prepared for dyaplex/);

  // Of all that a trainer reads, the tower's speech is the least: it comes to 290 MB.
  for (const folder of ['ready', 'ready-flow']) inflate(path(folder), 30, 500);
  for (const [i, peak] of peaks('large').entries())
    expect(peak - small[i], Object.keys(runs)[i]).toBeLessThan(100e6);
});

test('--decoding chooses the tower, and a run resumes only with the one it began with', async () => {
  const { train, refusal, settings, path } = withCorpus();
  await train('codec', 'codec', 2);
  const decodedBy = (kind) => ['--codec', 'codec', '--resume', '--decoding', kind];
  const hasDepth = (name) =>
    'tower.depth.norm.weight' in decodeCheckpoint(readFileSync(path(name))).tensors;

  await train('dyaplex', 'old', 1, '--codec', 'codec');
  expect(
    await refusal('train', 'dyaplex', ...settings, '-o', 'old', ...decodedBy('depth')),
  ).toMatch(/tower\.decoding was not given and is now "depth"/);
  expect((await train('dyaplex', 'old', 2, ...decodedBy('flat'))).at(-1).step).toBe(2);
  await train('dyaplex', 'new', 1, ...decodedBy('depth'));
  expect(['old', 'new'].map(hasDepth)).toEqual([false, true]);
});

test('ablations reach the checkpoint, and mistakes are named', async () => {
  const { train, refusal, settings, path } = withCorpus();
  await train('codec', 'one.safetensors', 2);
  await train('codec', 'two.safetensors', 2, '--seed', '1');
  await train(
    'dyaplex',
    'm.safetensors',
    2,
    '--codec',
    'one.safetensors',
    '--without',
    'cross-rope',
  );
  expect(decodeCheckpoint(readFileSync(path('m.safetensors'))).config.tower.crossRope).toBe(false);

  const again = (...more) =>
    refusal('train', 'dyaplex', ...settings, '-o', 'm.safetensors', ...more);
  expect(await again('--codec', 'one.safetensors')).toMatch(/exists; pass --resume/);
  expect(await again('--codec', 'one.safetensors', '--resume')).toMatch(
    /another configuration: tower.crossRope/,
  );
  expect(await again('--codec', 'two.safetensors', '--resume', '--without', 'cross-rope')).toMatch(
    /another codec/,
  );
  expect(
    await refusal('train', 'dyaplex', ...settings, '-o', 'n', '--codec', 'm.safetensors'),
  ).toMatch(/m\.safetensors: .*"dyaplex"/);
  expect(await again('--codec', 'one.safetensors', '--force', '--frames', '500')).toMatch(
    /500 valid frames/,
  );
  const other = (...more) =>
    refusal('train', 'dyaplex', 'corpus', '--codec', 'one.safetensors', ...more);
  expect(await other('-o', 'one.safetensors', '--force')).toMatch(/is an input/);
  expect(await other('-o', 'x')).toMatch(/other parts/);
  expect(await other('-o', 'new/')).toMatch(/is a folder/);
  expect(await other('-o', 'tiny.json/x')).toMatch(/file is in the way/);
  expect(await other('-o', 'x', '--held-out', './corpus/')).toMatch(
    /Every conversation is held out/,
  );
  const diverging = ['-o', 'x', '--learning-rate', '1e30', '--report-every', '1'];
  expect(await refusal('train', 'codec', ...settings, ...diverging)).toMatch(
    /learning rate|finite/,
  );
  expect(readdirSync(path())).not.toContain('x');
  expect(await refusal('train', 'codec', 'corpus/0', '-o', 'x')).toMatch(/none to hold out/);
  expect(await refusal('train', 'codec', 'corpus', '-o', 'x', '--steps', '0')).toMatch(/above 0/);
  expect(await refusal('train', 'codec', 'corpus', '-o', 'tiny.json', '--resume')).toMatch(
    /no tiny\.json\.state\.safetensors to go on from/,
  );
});

test('data prepare writes aligned examples, and no manifest if a conversation is broken', async () => {
  const { dyad, refusal, path } = withCorpus();
  const { training, heldOut } = JSON.parse(
    await dyad('data', 'prepare', 'corpus', '-o', 'ready', '--json'),
  );
  expect([training, heldOut]).toEqual([2, 1]);
  await dyad('data', 'prepare', 'corpus', '--held-out', 'corpus/1', '-o', 'named');
  expect(readdirSync(path('named/training'))).toEqual(['0.safetensors', '2.safetensors']);
  const [name] = readdirSync(path('ready/training'));
  const { tensors } = decodeCheckpoint(readFileSync(path('ready/training', name)), 'example');
  expect([tensors.motion.shape, tensors.speech.shape]).toEqual([
    [2, 150, 333],
    [75, 1, 64],
  ]);
  // A is in the middle of her first sentence, and B has yet to speak.
  expect([...tensors.talking.data.subarray(0, 40)].filter((_, i) => i % 2)).not.toContain(1);
  expect([...tensors.talking.data.subarray(0, 40)].filter(Boolean).length).toBeGreaterThan(12);

  writeFileSync(path('corpus/2/b.wav'), '');
  expect(await refusal('data', 'prepare', 'corpus', '-o', 'broken')).toMatch(/b\.wav/);
  expect(readdirSync(path('broken'))).not.toContain('manifest.json');
});
