import { readFileSync } from 'node:fs';
import { mkdtemp, open, rm, truncate, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as T from '@dyad/core-tensor/node';
import { afterAll, expect, test, vi } from 'vitest';

// From python/fixtures/core_tensor.py.
const bytes = readFileSync(new URL('fixtures/types.safetensors', import.meta.url));
const headerEnd = 8 + bytes.readUInt32LE(0);
const folder = await mkdtemp(join(tmpdir(), 'dyad-'));
afterAll(() => rm(folder, { recursive: true }));

function withLength(header: string) {
  const text = Buffer.from(header);
  return Buffer.concat([new Uint8Array(BigUint64Array.of(BigInt(text.length)).buffer), text]);
}

async function readAll(source: T.ByteSource) {
  const file = await T.openSafetensors(source);
  const tensors = [];
  for (const name of file.tensors.keys()) tensors.push([name, await file.read(name)]);
  return { tensors: Object.fromEntries(tensors), metadata: file.metadata };
}

test('opening reads the header alone, and a range of rows only their bytes', async () => {
  const blob = new Blob([bytes]);
  const slices = vi.spyOn(blob, 'slice');
  const file = await T.openSafetensors(blob);
  expect(Math.max(...slices.mock.calls.map(([, end]) => end as number))).toBe(headerEnd);
  expect(file.tensors.get('bf16')).toMatchObject({ dtype: 'BF16', shape: [2, 3] });
  expect(await file.read('bf16', [1, 2])).toEqual({
    shape: [1, 3],
    data: Float32Array.of(0, 256, -3),
  });
  const [start, end] = slices.mock.lastCall as number[];
  expect(end - start).toBe(6);
  await expect(file.read('bf16', [1, 3])).rejects.toThrow(/^Reading "bf16": expected a band/);
  await expect(file.read('constructor')).rejects.toThrow(/no tensor "constructor"/);
});

test('a file on disk gives what it gives in memory, until it is cut short', async () => {
  const path = join(folder, 'types.safetensors');
  await writeFile(path, bytes);
  const source = await T.openFile(path);
  expect(await readAll(source)).toEqual(T.decodeSafetensors(bytes));
  await truncate(path, bytes.length - 1);
  await expect(readAll(source)).rejects.toThrow(/types.safetensors became shorter/);
  await expect(T.openSafetensors(await T.openFile(path))).rejects.toThrow(/is cut short/);
  await expect(T.openFile(folder)).rejects.toThrow(/is not a file/);
});

test('rows that lie past 4 GiB in a file are read and loaded', async (context) => {
  context.skip(process.platform === 'win32', 'files are not sparse by default');
  const rows = 2 ** 29 + 2 ** 20;
  const header = withLength(
    JSON.stringify({ w: { dtype: 'F32', shape: [rows, 2], data_offsets: [0, 8 * rows] } }),
  );
  const last = Float32Array.of(1, 2, 3, 4);
  const path = join(folder, 'sparse.safetensors');
  const handle = await open(path, 'w');
  await handle.write(header);
  await handle.write(new Uint8Array(last.buffer), 0, 16, header.length + 8 * rows - 16);
  await handle.close();

  const file = await T.openSafetensors(await T.openFile(path));
  expect((await file.read('w', [rows - 2, rows])).data).toEqual(last);
  const device = await T.createDevice({ kind: 'wasm' });
  const matrix = await T.loadMatrix(device, file, 'w', {
    precision: 'bf16',
    rows: [rows - 2, rows],
  });
  expect(await T.embedding(matrix, device.arange(2)).read()).toEqual(last);
});

test('a header that would take much memory is refused before it does', async () => {
  const start = Buffer.concat([
    new Uint8Array(BigUint64Array.of(3n * 10n ** 9n).buffer),
    Buffer.from('{'),
  ]);
  const huge = {
    size: 17e9,
    slice: (from: number, to: number) => new Blob([start]).slice(from, to),
  };
  await expect(T.openSafetensors(huge)).rejects.toThrow(/header is over 100 MB/);
  const entry = { dtype: 'U8', shape: [4], data_offsets: [0, 4] };
  const shared = new Blob([withLength(JSON.stringify({ a: entry, b: entry })), 'data']);
  await expect(T.openSafetensors(shared)).rejects.toThrow(/"b" overlaps another tensor/);
});

test('each mutant gives both readers the same tensors, or the same clear line', async () => {
  const random = new T.Random(1);
  const junk = [
    '-1',
    '0',
    '7',
    '0.5',
    '1e400',
    '4294967296',
    'null',
    '[]',
    '{}',
    '[[1]]',
    '"\\n"',
    '"F64"',
    '"U64"',
    '"__proto__"',
    '{"toString":1}',
  ];
  const tokens = bytes
    .toString('utf8', 8, headerEnd)
    .match(/"[^"]*"|\d+|\[[^\]]*\]|./g) as string[];
  const outcomes = new Set<string>();
  for (let n = 0; n < 1500; n++) {
    const header = tokens.with(random.integer(tokens.length), junk[random.integer(junk.length)]);
    const mutant =
      n % 2
        ? Buffer.concat([withLength(header.join('')), bytes.subarray(headerEnd)])
        : Buffer.from(bytes);
    if (n % 2 === 0) mutant[random.integer(n % 8 ? bytes.length : 9)] = random.integer(256);

    const blob = new Blob([mutant]);
    const slices = vi.spyOn(blob, 'slice');
    const lazy = await readAll(blob).catch((error: Error) => error);
    const eager = await (async () => T.decodeSafetensors(mutant))().catch((error: Error) => error);
    expect(lazy).toEqual(eager);
    const asked = slices.mock.calls.reduce((sum, [start = 0, end = 0]) => sum + end - start, 0);
    expect(asked).toBeLessThanOrEqual(mutant.length + 9);
    if (lazy instanceof Error)
      expect(`${lazy.name} ${lazy.message}`).toMatch(/^Error Th(e|is) .*: .*\.$/);
    else
      expect(Object.values(lazy.metadata).every((value) => typeof value === 'string')).toBe(true);
    outcomes.add(lazy instanceof Error ? lazy.message.replace(/".*"|\d+/g, '') : 'read');
  }
  expect(outcomes.size).toBeGreaterThan(7);
  expect(outcomes).toContain('read');
});
