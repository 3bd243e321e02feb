import { execFile } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { viewOf } from '@dyad/core-tensor/kernels';
import { createDevice, linear, relu, type DeviceOptions } from '@dyad/core-tensor/node';
import { needs, withPage } from '@dyad/testing';
import { afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { compileGuest } from './guest.js';
import { computeBits, meet, MEETING } from './threads.js';

const beside = (name: string) => fileURLToPath(new URL(name, import.meta.url));

async function open(options: DeviceOptions = {}) {
  const device = await createDevice({ kind: 'wasm', ...options });
  onTestFinished(() => device.dispose());
  return device;
}

let guest;
beforeAll(async () => {
  guest = await compileGuest(MEETING);
});
afterEach(() => void vi.unstubAllEnvs());

test('every bit is the same on any number of threads, and however a call is split', async () => {
  const alone = await open({ threads: 1 });
  const others = [
    await open({ threads: 2 }),
    await open({ threads: 5 }),
    await open({ guards: true }),
  ];
  for (const seed of [1, 2]) {
    const expected = await computeBits(alone, seed);
    for (const device of others) {
      const found = await computeBits(device, seed);
      const differing = [...expected.keys()].filter((i) =>
        Buffer.compare(Buffer.from(expected[i].buffer), Buffer.from(found[i].buffer)),
      );
      expect(differing).toEqual([]);
    }
  }
});

test('workers take shares, also of memory that has just grown', async () => {
  const device = await open({ threads: 3 });
  expect(device.info.threads).toBe(3);
  for (let round = 0; round < 4; round++) {
    device.empty([2 ** 21]);
    expect(await meet(device, guest.meet, 40_003)).toBeGreaterThan(1);
  }
});

test('a replay sees what viewOf wrote, and reads are ordinary memory', async () => {
  const device = await open({ threads: 2 });
  const [x, weight] = [device.zeros([1, 512]), device.full([1000, 512], 0.5)];
  const recording = device.record(() => relu(linear(x, weight)));
  for (let value = 1; value <= 200; value++) {
    viewOf(x).fill(value);
    const values = await recording.replay().read();
    expect([...new Set(values)]).toEqual([256 * value]);
    expect(values.buffer).toBeInstanceOf(ArrayBuffer);
  }
});

test.for([
  ['a worker', 1],
  ['the caller', 2],
] as const)('a trap in %s is an error, and the device goes on', async ([, trap]) => {
  const device = await open({ threads: 2 });
  await expect(meet(device, guest.meet, 64, trap)).rejects.toThrow(/^The routine meet trapped/);
  expect(await meet(device, guest.meet)).toBe(2);
});

test('the default is a thread for each core, unless the environment or a launcher says otherwise', async () => {
  const usual = async (given: string, ranks: string, threads?: number) => {
    vi.stubEnv('DYAD_THREADS', given).stubEnv('WORLD_SIZE', ranks);
    return (await open({ threads })).info.threads;
  };
  expect(await usual('', '')).toBe(Math.min(availableParallelism(), 8));
  expect(await usual('', '4')).toBe(1);
  expect(await usual(' 3 ', '4')).toBe(3);
  expect(await usual('3', '', 2)).toBe(2);
  await expect(usual('all', '')).rejects.toThrow(/^DYAD_THREADS is "all": give a whole number/);
  for (const threads of [0, 1.5, NaN, 65])
    await expect(open({ threads })).rejects.toThrow(
      /^threads is .*: give a whole number from 1 to 64/,
    );
});

test('idle workers sleep, end with their device, and never keep Node alive', async () => {
  const flags = ['--expose-gc', '--conditions=@dyad/source', '--import=tsx'];
  const output = await promisify(execFile)(
    process.execPath,
    [...flags, beside('threads.child.ts')],
    { timeout: 150_000 },
  );
  expect(output).toEqual({ stdout: '256\nasleep\nended\ncollected\n', stderr: '' });
});

test('Chromium has threads where a page is isolated and allows workers, and one thread elsewhere', async (context) => {
  needs(context, 'browser');
  const isolated = {
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-embedder-policy': 'require-corp',
  };
  const routines = JSON.stringify({ meet: guest.meet, squareLessOne: guest.squareLessOne });
  const onMainThread = `import('/entry.js').then(({ survey }) => survey(${routines}))`;
  const inWorker = `new Promise((resolve, reject) => {
    const worker = new Worker('/worker.js');
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = reject;
  })`;
  const files = { 'worker.js': Buffer.from(`${onMainThread}.catch(String).then(postMessage)`) };
  const headers: Record<string, string> = {};
  await withPage(
    beside('threads.ts'),
    files,
    async (page) => {
      const surveyWith = async (added: object, script: string) => {
        Object.assign(headers, added);
        await page.reload();
        return page.evaluate(script);
      };
      const working = { same: true, ordinary: true, fused: true, oursFused: true };
      const [one, three] = [
        { threads: 1, helped: false, ...working },
        { threads: 3, helped: true, ...working },
      ];
      expect(await surveyWith({}, onMainThread)).toEqual(one);
      expect(await surveyWith(isolated, onMainThread)).toEqual(three);
      expect(await surveyWith({}, inWorker)).toEqual(three);
      expect(
        await surveyWith({ 'content-security-policy': "worker-src 'self'" }, onMainThread),
      ).toEqual(one);
      expect(await page.evaluate('crossOriginIsolated')).toBe(true);
    },
    { headers },
  );
});
