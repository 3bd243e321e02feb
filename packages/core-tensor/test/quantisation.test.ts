// What each precision loses. The fixture is from python/fixtures/quantisation.py.
import { readFileSync } from 'node:fs';
import * as T from '@dyad/core-tensor';
import { range, total } from '@dyad/core-tensor/testing';
import { Float16Array } from '@petamoriken/float16';
import { expect } from 'vitest';
import { onEachDevice } from './devices.js';

const bytes = readFileSync(new URL('fixtures/quantisation.safetensors', import.meta.url));
const { tensors } = T.decodeSafetensors(bytes);
const file = await T.openSafetensors(new Blob([bytes]));
const QUANTISED = ['q8', 'q4'] as const;

/** What a matrix holds, which is then freed. */
function expand(matrix: T.PackedMatrix) {
  const values = T.scope(() => T.embedding(matrix, matrix.device.arange(matrix.shape[0])).read());
  matrix.dispose();
  return values;
}

const restore = (device: T.Device, precision: T.Precision, values: ArrayLike<number>, width = 32) =>
  expand(
    new T.PackedMatrix(device, [values.length / width, width], precision).write(
      Float32Array.from(values),
    ),
  );

onEachDevice((test) => {
  test("q8 loses less than ggml's Q8_0, and q4 less than its Q4_1, without bias", async (device) => {
    for (const name of ['normal', 'heavy-tailed', 'outliers', 'positive']) {
      for (const precision of QUANTISED) {
        const { data } = tensors[name];
        const found = await expand(await T.loadMatrix(device, file, name, { precision }));
        const squares = total(data.length, (i) => (found[i] - data[i]) ** 2);
        const peers = tensors[`${name}.${precision}`].data[0];
        expect(squares / peers, `${name} in ${precision}`).toBeLessThan(0.97);
        // Unbiased errors add up to about the root of their squares.
        expect(Math.abs(total(data.length, (i) => found[i] - data[i]))).toBeLessThan(
          3 * Math.sqrt(squares),
        );
        if (precision === 'q4') expect(new Set(found.slice(0, 32)).size).toBeLessThanOrEqual(16);
      }
    }
  });

  test('f16 and bf16 round as PyTorch does: ties, subnormals and signs', async (device) => {
    for (const precision of ['f16', 'bf16'] as const) {
      const found = await expand(await T.loadMatrix(device, file, 'floats', { precision }));
      expect(found).toEqual(tensors[`floats.${precision}`].data);
    }
  });

  test('every finite f16 is read and stored exactly', async (device) => {
    const bits = Uint16Array.from(range(2 ** 16).filter((half) => (half & 0x7c00) !== 0x7c00));
    const matrix = new T.PackedMatrix(device, [2, bits.length / 2], 'f16');
    const found = await expand(matrix.write({ precision: 'f16', bytes: bits.buffer }));
    const expected = new Float16Array(bits.buffer);
    expect(found.findIndex((value, i) => !Object.is(value, expected[i]))).toBe(-1);
  });

  test('tiny and huge weights lose just what ordinary ones do', async (device) => {
    const values = tensors.normal.data.slice(0, 256) as Float32Array;
    for (const precision of QUANTISED) {
      const ordinary = await restore(device, precision, values);
      for (const factor of [2 ** -70, 2 ** 70]) {
        const scaled = await restore(
          device,
          precision,
          values.map((value) => value * factor),
        );
        expect(scaled).toEqual(ordinary.map((value) => value * factor));
      }
    }
  });

  test('an outlier spoils only its block, and a short block is not padded with zeros', async (device) => {
    const values = range(40).map((i) => 1 + (i % 8) / 64);
    const spoiled = await restore(device, 'q4', values.with(3, 500), 40);
    const errors = values.map((value, i) => Math.abs(spoiled[i] - value));
    expect(Math.max(...errors.slice(32))).toBeLessThan(7 / 64 / 15 / 1.9);
    expect(spoiled[3]).toBeCloseTo(500, -1);
  });

  test('blocks of one value, and blocks far from zero, keep their values', async (device) => {
    const flat = [0, -3, 0.15625].flatMap((value) => Array(32).fill(value));
    const far = range(32).map((i) => 1001 + i / 100);
    for (const precision of QUANTISED) {
      expect([...(await restore(device, precision, flat))]).toEqual(flat);
      const found = await restore(device, precision, far);
      expect(Math.max(...far.map((value, i) => Math.abs(found[i] - value)))).toBeLessThan(0.05);
    }
  });

  test('values that a precision cannot hold fail the next read', async (device) => {
    for (const precision of T.PRECISIONS) {
      for (const bad of [NaN, -Infinity, 1e35])
        await expect(restore(device, precision, [1, 2, bad], 3)).rejects.toThrow(
          /^A weight is not finite.*$/,
        );
    }
    await expect(restore(device, 'f16', [1, -7e4], 2)).rejects.toThrow(/use the precision bf16/);
    const infinite = { precision: 'f16', bytes: Uint16Array.of(0x3c00, 0, 0xfc00).buffer } as const;
    await expect(expand(new T.PackedMatrix(device, [1, 3], 'f16').write(infinite))).rejects.toThrow(
      /not finite/,
    );

    const cache = new T.KvCache(device, { capacity: 1, width: 2, precision: 'f16' });
    cache.append(device.full([1, 1, 2], 1), device.tensor([1, 7e4], [1, 1, 2]), device.ints([0]));
    await expect(device.read([])).rejects.toThrow(/use the precision bf16/);
  });
});
