import {
  cpSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { encodeCheckpoint, encodeSafetensors } from '@dyad/core-tensor';
import { rankFrom } from '@dyad/dataset';
import { codecId, openPrepared, stretchesOf, writeShards } from '@dyad/dataset/node';
import { expectClose, noise, seeded } from '@dyad/testing';
import { snapshot } from '@dyad/testing/snapshot';
import { expect, onTestFinished, test, vi } from 'vitest';

/** After `left` changes to the disk the process is as good as dead: half a write, then nothing. */
const disk = vi.hoisted(() => ({ left: Infinity }));
vi.mock('node:fs/promises', async (original) => {
  const [fs, sync] = [await original(), await import('node:fs')];
  const mortal =
    (act, halfway) =>
    async (...args) => {
      if (--disk.left >= 0) return act(...args);
      if (disk.left === -1) halfway?.(...args);
      throw new Error('killed');
    };
  return {
    ...fs,
    rename: mortal(sync.renameSync),
    rm: mortal(sync.rmSync),
    writeFile: mortal(
      (path, bytes) => sync.writeFileSync(path, bytes),
      (path, bytes) => sync.writeFileSync(path, bytes.subarray(0, bytes.length >> 1)),
    ),
  };
});

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return (...names) => join(folder, ...names);
}

const CODEC = Uint8Array.of(1, 2, 3);
const framesOf = (seed) => 40 + seed;
/** [2, frames, 3]: a column far from zero, a skewed one, and one with gaps. */
const valuesOf = (seed, gain = 1) =>
  Float32Array.from(
    noise(seed, 2 * framesOf(seed) * 3),
    (x, i) => gain * [1000 + x + seed, x ** 4, x > 0.3 ? NaN : x][i % 3],
  );

/** Conversations by name, each made from a seed. The first is held out, and seed 0 is dropped. */
function plan(seeds, { gain = 1, codec = CODEC, ...more } = {}) {
  const encode = async (shard) =>
    encodeSafetensors({ codes: { shape: [1], data: Int32Array.of(shard.frames * gain) } });
  return {
    model: 'flow',
    corpus: 'test',
    config: { width: 3 },
    settings: { gain },
    buckets: { x: 4 },
    sources: Object.entries(seeds).map(([name, seed], i) => ({
      name,
      seed,
      side: i ? 'training' : 'heldOut',
      stamp: String(seed),
    })),
    async make({ seed }) {
      if (seed === 0) return { dropped: 'It is empty.' };
      const [frames, values] = [framesOf(seed), valuesOf(seed, gain)];
      const bytes = encodeSafetensors({ x: { shape: [2, frames, 3], data: values } });
      return { bytes, frames, tracks: [{ name: 'x', width: 3, values }] };
    },
    tokeniser: codec ? { id: codecId(codec), encode } : undefined,
    ...more,
  };
}

const SEEDS = { a: 1, b: 2, c: 0, d: 4 };

test('any crop is read back as it was written, and none past the end', async () => {
  const path = scratch();
  await writeShards(path(), plan(SEEDS));
  const prepared = await openPrepared(path());
  expect(prepared).toMatchObject({
    config: { width: 3 },
    training: [{ name: 'b', frames: 42 }, { name: 'd' }],
    heldOut: [{ name: 'a' }],
    dropped: [{ name: 'c', reason: 'It is empty.' }],
  });
  const [[shard], random] = [prepared.training, seeded(1)];
  for (let draw = 0; draw < 50; draw++) {
    const [who, start, rows] = [2, 30, 13].map((limit) => Math.floor(limit * random()));
    const first = 3 * (42 * who + start);
    expect(shard.floats('x', start, rows, who)).toEqual(valuesOf(2).slice(first, first + 3 * rows));
  }
  expect(shard.floats('x')).toEqual(valuesOf(2));
  expect(() => shard.floats('x', 40, 3, 0)).toThrow('no rows 40 to 43 of person 0');
  expect(() => shard.floats('x', 0, 1, 2)).toThrow('person 2');
  expect(() => shard.ints('x')).toThrow('no I32 tensor');
  expect((await prepared.tokens(CODEC)).training[1].ints('codes')).toEqual(Int32Array.of(44));
  expect(await prepared.tokens(Uint8Array.of(9))).toBeUndefined();
});

test('statistics are those of all training values at once', async () => {
  const { manifest } = await writeShards(scratch()(), plan(SEEDS));
  const { count, mean, deviation, thresholds } = manifest.statistics.x;
  for (const column of [0, 1, 2]) {
    const all = [...valuesOf(2), ...valuesOf(4)].filter(
      (x, i) => i % 3 === column && !Number.isNaN(x),
    );
    const average = (of) => all.reduce((sum, x) => sum + of(x), 0) / all.length;
    const centre = average((x) => x);
    expect(count[column]).toBe(all.length);
    expectClose(
      [mean[column], deviation[column]],
      [centre, Math.sqrt(average((x) => (x - centre) ** 2))],
      1e-10,
    );
    all.sort((x, y) => x - y);
    const quartiles = [1, 2, 3].map((i) => all[Math.floor((i * all.length) / 4)]);
    expectClose(
      thresholds[column].map((x, i) => x / quartiles[i]),
      [1, 1, 1],
      1 / 256,
    );
    expect(thresholds[column].every((x, i) => x >= quartiles[i])).toBe(true);
  }
});

test('a run killed at any write ends byte for byte as an unbroken one, and is never seen mixed', async () => {
  const path = scratch();
  const [earlier, later] = [plan({ a: 1, b: 2, gone: 3 }), plan({ a: 1, b: 5, c: 0 }, { gain: 2 })];
  await writeShards(path('earlier'), earlier);
  await writeShards(path('later'), later);
  const seen = async (folder) => {
    const prepared = await openPrepared(folder);
    const { training, heldOut } = (await prepared.tokens(CODEC)) ?? { training: [], heldOut: [] };
    const contents = (shards) => shards.map(({ path }) => readFileSync(path, 'hex'));
    return JSON.stringify([
      prepared.fingerprint,
      [prepared.training, prepared.heldOut, training, heldOut].map(contents),
    ]);
  };
  const wholes = [await seen(path('earlier')), await seen(path('later'))];

  for (const force of [false, true]) {
    let kills = 0;
    for (let isDone = false; !isDone; kills++) {
      const out = path(`${force}-${kills}`);
      if (force) cpSync(path('earlier'), out, { recursive: true });
      disk.left = kills;
      isDone = await writeShards(out, later, { force }).then(
        Boolean,
        ({ message }) => message !== 'killed',
      );
      disk.left = Infinity;
      if (existsSync(join(out, 'manifest.json'))) expect(wholes).toContain(await seen(out));
      else await expect(openPrepared(out)).rejects.toThrow('dyad data prepare');
      await writeShards(out, later, { force });
      expect(snapshot(out), `killed at change ${kills}`).toEqual(snapshot(path('later')));
    }
    expect(kills).toBeGreaterThan(30);
  }
});

test('ranks, in any order or at once, write what one process does', async () => {
  const path = scratch();
  await writeShards(path('one'), plan(SEEDS));
  const run = (out, rank, worldSize) =>
    writeShards(path(out), plan(SEEDS), { rank: { rank, worldSize } });
  const inTurn = [await run('turns', 2, 3), await run('turns', 0, 3), await run('turns', 1, 3)];
  expect(inTurn.map(({ read, manifest }) => [read, !!manifest])).toEqual([
    [1, false],
    [2, false],
    [1, true],
  ]);
  await Promise.all([0, 1, 2, 3, 4, 5].map((rank) => run('together', rank, 6)));
  await run('regrouped', 1, 3);
  await Promise.all([0, 1].map((rank) => run('regrouped', rank, 2)));
  for (const out of ['turns', 'together', 'regrouped'])
    expect(snapshot(path(out))).toEqual(snapshot(path('one')));
});

test('a rank never merges what an earlier run left of another rank’s share', async () => {
  const path = scratch();
  const changes = [
    plan(SEEDS, { gain: 2 }),
    plan({ ...SEEDS, a: 7, b: 8 }),
    plan(SEEDS, { codec: Uint8Array.of(9) }),
  ];
  for (const [i, later] of changes.entries()) {
    const [out, fresh] = [path(`out-${i}`), path(`fresh-${i}`)];
    await writeShards(out, plan(SEEDS));
    const run = (rank) => writeShards(out, later, { rank: { rank, worldSize: 2 }, force: true });
    expect((await run(0)).manifest).toBeUndefined();
    expect((await run(1)).manifest).toEqual((await writeShards(fresh, later)).manifest);
  }
});

test('a rerun touches nothing, and a change is refused without force', async () => {
  const path = scratch();
  await writeShards(path(), plan(SEEDS));
  const before = snapshot(path(), { times: true });
  const make = () => expect.unreachable();
  expect(await writeShards(path(), plan(SEEDS, { make }))).toMatchObject({ read: 0, tokenised: 0 });
  await writeShards(path(), plan(SEEDS, { make, codec: null }), { force: true });
  const refusals = {
    'another "gain"': plan(SEEDS, { gain: 2 }),
    'another "config.json"': plan(SEEDS, { config: {} }),
    'b has changed': plan({ ...SEEDS, b: 9 }),
    'd has changed': plan({ ...SEEDS, d: 0 }),
    'holds d, which': plan({ a: 1, b: 2, c: 0 }),
    'b has changed since': plan({ b: 2, a: 1, c: 0, d: 4 }),
  };
  for (const [message, changed] of Object.entries(refusals))
    await expect(writeShards(path(), changed)).rejects.toThrow(new RegExp(`${message}.*--force`));
  expect(snapshot(path(), { times: true })).toEqual(before);
});

test('only what is new, touched or lost is made again, and tokens follow their shards', async () => {
  const path = scratch();
  const { manifest } = await writeShards(path(), plan(SEEDS));
  const touched = plan(SEEDS);
  touched.sources[1].stamp = 'copied';
  expect(await writeShards(path(), touched)).toEqual({ read: 1, tokenised: 0, manifest });
  rmSync(path('held-out/a.safetensors'));
  truncateSync(path('training/d.safetensors'), 100);
  rmSync(path('tokens', codecId(CODEC), 'b.safetensors'));
  expect(await writeShards(path(), touched)).toEqual({ read: 2, tokenised: 1, manifest });

  await writeShards(path(), plan({ ...SEEDS, e: 5 }, { codec: null }));
  const grown = await openPrepared(path());
  expect(grown.fingerprint).not.toBe(manifest.fingerprint);
  expect(await grown.tokens(CODEC)).toBeUndefined();
  expect(await writeShards(path(), plan({ ...SEEDS, e: 5 }))).toMatchObject({
    read: 0,
    tokenised: 1,
  });
  await writeShards(path(), plan({ ...SEEDS, e: 6 }, { codec: null }), { force: true });
  expect(await (await openPrepared(path())).tokens(CODEC)).toBeUndefined();
});

test('a side that the filters empty is refused with a reason', async () => {
  await expect(writeShards(scratch()(), plan({ a: 1, b: 0 }))).rejects.toThrow(
    /left to train on.*b was dropped: It is empty/,
  );
});

test('a damaged shard or manifest gives its values or one line', async () => {
  const path = scratch();
  await writeShards(path(), plan({ a: 1, b: 2 }));
  const random = seeded(3);
  const below = (limit) => Math.floor(limit * random());
  for (const [file, span] of [
    ['training/b.safetensors', 96],
    ['manifest.json', 260],
  ]) {
    const whole = readFileSync(path(file));
    let refused = 0;
    for (let mutant = 0; mutant < 300; mutant++) {
      const bytes = Buffer.from(mutant % 10 ? whole : whole.subarray(0, below(whole.length)));
      bytes[below(span)] = random() < 0.5 ? below(256) : '0129-"[]{}e.'.charCodeAt(below(12));
      writeFileSync(path(file), bytes);
      try {
        expect((await openPrepared(path())).training[0].floats('x', 5, 10, 1)).toHaveLength(30);
      } catch (error) {
        expect([error.name, error.message]).toEqual([
          'Error',
          expect.stringMatching(/^.*dyad-.*\.$/),
        ]);
        refused++;
      }
    }
    expect(refused).toBeGreaterThan(100);
    writeFileSync(path(file), whole);
  }
  writeFileSync(path('manifest.json'), '{ "format": 3 }');
  await expect(openPrepared(path())).rejects.toThrow('update dyad');
});

test('stretches are the runs of valid steps', () => {
  expect(stretchesOf([0, 1, 1, 0, 0, 1])).toEqual([
    [1, 3],
    [5, 6],
  ]);
  expect(stretchesOf([0, 0])).toEqual([]);
});

test('a rank needs both variables, and must lie within the world', () => {
  for (const stray of [{ RANK: '' }, { RANK: '0' }, { WORLD_SIZE: '1' }])
    expect(rankFrom(stray)).toEqual({ rank: 0, worldSize: 1 });
  expect(rankFrom({ RANK: '0', WORLD_SIZE: '8' })).toEqual({ rank: 0, worldSize: 8 });
  for (const [RANK, WORLD_SIZE] of [
    ['2', '2'],
    ['-1', '2'],
    ['0.5', '2'],
    [undefined, '2'],
    ['1', undefined],
  ])
    expect(() => rankFrom({ RANK, WORLD_SIZE })).toThrow('WORLD_SIZE - 1');
});

test('a dropped conversation that was mended is added without --force', async () => {
  const path = scratch();
  await writeShards(path('mended'), plan({ a: 1, b: 2, c: 0 }));
  for (const name of ['mended', 'fresh']) await writeShards(path(name), plan({ a: 1, b: 2, c: 3 }));
  expect(snapshot(path('mended'))).toEqual(snapshot(path('fresh')));
});

test("a user's own checkpoint among the shards stays, and a stale shard goes", async () => {
  const path = scratch();
  await writeShards(path('out'), plan({ p: 1, q: 2, r: 3 }));
  const tensors = { weight: { shape: [1], data: Float32Array.of(1) } };
  const checkpoint = encodeCheckpoint({ kind: 'codec', config: {}, data: '', tensors });
  writeFileSync(path('out/training/best.safetensors'), checkpoint);
  await writeShards(path('out'), plan({ p: 1, q: 2 }), { force: true });
  expect(existsSync(path('out/training/best.safetensors'))).toBe(true);
  expect(existsSync(path('out/training/r.safetensors'))).toBe(false);
});
