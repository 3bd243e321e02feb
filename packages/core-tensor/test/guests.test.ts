// Routines that are compiled in other projects, and share a device's memory.
import { createDevice, sigmoid } from '@dyad/core-tensor';
import { emptyLike, kernel } from '@dyad/core-tensor/kernels';
import { expect, test } from 'vitest';
import { compileGuest } from './guest.js';

/** An operation that adds the first number of a static table. */
async function guest(table: string) {
  const { shift } = await compileGuest(`
    const TABLE = ${table};
    /** @kernel */
    export function shift(x: usize, out: usize): void {
      store<f32>(out, load<f32>(x) + load<f32>(TABLE));
    }`);
  return (x) => kernel(shift, () => {})({ x, out: emptyLike(x) });
}

test('each keeps its own static data, in a replay and after the memory grows', async () => {
  const [addTen, addHundred] = [
    await guest('memory.data<f32>([10])'),
    await guest('memory.data<f32>([100])'),
  ];
  for (const threads of [1, 2]) {
    const device = await createDevice({ kind: 'wasm', threads });
    const x = device.tensor([1]);
    const recording = device.record(() => addTen(addHundred(sigmoid(addTen(x)))));
    device.zeros([2 ** 22]);
    x.write([-9]);
    expect(await recording.replay().item()).toBeCloseTo(110 + 1 / (1 + Math.exp(-1)), 4);
    device.dispose();
  }
});

test('static data that would overwrite ours is refused', async () => {
  await expect(guest('memory.data(65536)')).rejects.toThrow(/more than 64 KiB/);
});

test("a module that this version's compiler did not make is refused, with the remedy", async () => {
  const device = await createDevice({ kind: 'wasm' });
  const empty = { name: 'shift', parameters: [], binary: btoa('\0asm\x01\0\0\0') };
  expect(() => device.launch(empty, {}, 1)).toThrow(/run `dyad-kernel <folder> --compile-only`/);
});

test.for([
  ['items: n, work: n', 'n: i32', /last parameters must be from and to/],
  [
    'items: rows, work: n',
    'n: i32, from: i32, to: i32',
    /line of f is wrong \(rows is not defined\)/,
  ],
  ['items: n', 'n: i32, from: i32, to: i32', /must give items and work/],
] as const)('@parallel %s, for (%s), is refused', async ([line, parameters, message]) => {
  const text = `/** @kernel @parallel ${line} */ export function f(${parameters}): void {}`;
  await expect(compileGuest(text)).rejects.toThrow(message);
});
