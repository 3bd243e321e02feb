// Routines that are compiled in other projects, and share a device's memory.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createDevice, sigmoid } from '@dyad/core-tensor';
import { emptyLike, kernel } from '@dyad/core-tensor/kernels';
import { expect, onTestFinished, test } from 'vitest';
import { compile } from '../tools/compile.js';

/** An operation that adds the first number of a static table. */
async function guest(table: string) {
  const source = mkdtempSync(join(tmpdir(), 'dyad-'));
  onTestFinished(() => rmSync(source, { recursive: true }));
  mkdirSync(join(source, 'ops/shift'), { recursive: true });
  writeFileSync(
    join(source, 'ops/shift/shift.as.ts'),
    `const TABLE = ${table};
    /** @kernel */
    export function shift(x: usize, out: usize): void {
      store<f32>(out, load<f32>(x) + load<f32>(TABLE));
    }`,
  );
  await compile(source);
  const { shift } = await import(join(source, 'generated/routines.ts'));
  return (x) => kernel(shift, () => {})({ x, out: emptyLike(x) });
}

test('each keeps its own static data, in a replay and after the memory grows', async () => {
  const [addTen, addHundred] = [
    await guest('memory.data<f32>([10])'),
    await guest('memory.data<f32>([100])'),
  ];
  const device = await createDevice({ kind: 'wasm' });
  const x = device.tensor([1]);
  const recording = device.record(() => addTen(addHundred(sigmoid(addTen(x)))));
  device.zeros([2 ** 22]);
  x.write([-9]);
  expect(await recording.replay().item()).toBeCloseTo(110 + 1 / (1 + Math.exp(-1)), 4);
});

test('static data that would overwrite ours is refused', async () => {
  await expect(guest('memory.data(65536)')).rejects.toThrow(/more than 64 KiB/);
});
