import { seeded } from '@dyad/testing';
import { strToU8, zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { poseBody, readBodyModel, shapeBody } from '../src/index.js';
import { changed, FILES, modelOf, mutate } from './body-files.js';

const FLAME_PICKLES = Object.keys(FILES).filter((name) => name.startsWith('flame-python'));

describe('a model file', () => {
  test.for([
    ['smpl.npz', 'SMPL', 24, 10, 0],
    ['smplh.npz', 'SMPL-H', 52, 16, 0],
    ['smplx.npz', 'SMPL-X', 55, 300, 100],
    ['smplx-early.npz', 'SMPL-X', 55, 10, 10],
    ['flame-full.npz', 'FLAME', 5, 300, 100],
  ] as const)('is told by its shapes: %s', ([name, kind, joints, betaCount, expressionCount]) => {
    const model = modelOf(name);
    expect(model).toMatchObject({ kind, betaCount, expressionCount, vertexCount: 4 });
    expect(model.jointNames).toHaveLength(joints);
    expect(model.parents[0]).toBe(-1);
  });

  test("may be Python 2's pickle, with chumpy arrays and a sparse regressor", () => {
    const text = Buffer.from(FILES['smpl.pkl']).toString('latin1');
    expect(text).toMatch(/^\x80.[^]*chumpy\.ch\nCh/);
    expect(text).toContain('scipy.sparse.csc\ncsc_matrix');
    expect(modelOf('smpl.pkl')).toEqual(modelOf('smpl.npz'));
  });

  test('keeps bytes that are no valid text', () => {
    const bytes = Buffer.from([0, 0, 0, 0x80, 0x81, 0x80, 0xd1, 0x3f]);
    expect(Buffer.from(FILES['smpl.pkl']).includes(bytes)).toBe(true);
    expect(modelOf('smpl.pkl').template[0]).toBe(Math.fround(bytes.readDoubleLE()));
  });

  test.for([...FLAME_PICKLES, 'flame-odd.npz'])('is the same however it was saved: %s', (name) => {
    expect(modelOf(name)).toEqual(modelOf('flame.npz'));
  });

  test('may hold its contours as a list of arrays, and objects beside its arrays', () => {
    expect(modelOf('smplx.pkl')).toEqual(modelOf('smplx.npz'));
  });

  test("may be a text pickle with Windows's line ends, or lie at an odd offset", () => {
    const text = Buffer.from(FILES['flame-python2-0.pkl']).toString('latin1');
    const bytes = Buffer.from(` ${text.replaceAll('\n', '\r\n')}`, 'latin1').subarray(1);
    expect(readBodyModel(bytes)).toEqual(modelOf('flame.npz'));
  });

  test('leaves out the columns after ten betas and ten of expression', () => {
    const columns = [...Array(12 * 25).keys()];
    const model = readBodyModel(changed('flame.npz', { shapedirs: [[4, 3, 25], columns] }));
    expect([...model.shapeDirections]).toEqual(columns.filter((i) => i % 25 < 20));
  });

  test("takes SMPL-H's hands from MANO", () => {
    const mano = { left: FILES['mano-left.pkl'], right: FILES['mano-right.pkl'] };
    expect(Buffer.from(mano.left).includes('chumpy.reordering\nSelect')).toBe(true);
    expect(modelOf('smplh.npz', { mano })).toEqual(modelOf('smplh-hands.npz'));
    expect(() => modelOf('smpl.npz', { mano })).toThrow(/SMPL has no fingers/);
    expect(() => modelOf('smplh.npz', { mano: { ...mano, right: FILES['smpl.pkl'] } })).toThrow(
      /MANO_RIGHT.pkl/,
    );
  });

  test('is refused with the cause', () => {
    const flame = (arrays) => changed('flame.npz', arrays);
    for (const [bytes, message] of [
      [new Uint8Array(), /neither an .npz file nor a pickled dictionary/],
      [strToU8('<!DOCTYPE html>'), /neither/],
      [strToU8('version https://git-lfs.github.com/spec/v1\n'), /git lfs pull/],
      [zipSync({ 'models/SMPLX_NEUTRAL.npz': FILES['flame.npz'] }), /unpack the download/],
      [FILES['smpl.npz'].subarray(0, 9000), /cut short/],
      [FILES['smpl.pkl'].subarray(0, 9000), /cut short/],
      [FILES['flame-sum.pkl'], /"weights" is a chumpy.ch_ops.add/],
      [flame({ posedirs: null }), /no "posedirs"/],
      [flame({ kintree_table: [[2, 16]] }), /MANO hand/],
      [flame({ kintree_table: [[2, 33]] }), /33 joints/],
      [
        flame({
          kintree_table: [
            [2, 5],
            [-1, 2],
          ],
        }),
        /joint 1 has the parent 2/,
      ],
      [flame({ weights: [[5, 4]] }), /"weights" has the shape \(5, 4\) and must be \(4, 5\)/],
      [
        flame({
          f: [
            [1, 3],
            [0, 1, 4],
          ],
        }),
        /"f" holds 4/,
      ],
      [flame({ v_template: [[4, 3], [NaN]] }), /"v_template" holds NaN/],
    ] as const) {
      expect(() => readBodyModel(bytes)).toThrow(message);
    }
  });

  test.for([...FLAME_PICKLES, 'flame.npz', 'flame-odd.npz'])(
    'gives a model or a clear error once damaged: %s',
    (name) => {
      const random = seeded(FILES[name].length);
      let refused = 0;
      for (let trial = 0; trial < 300; trial++) {
        const bytes = mutate(FILES[name], random);
        try {
          poseBody(shapeBody(readBodyModel(bytes)));
        } catch (error) {
          expect(error.constructor, `trial ${trial}: ${error.stack}`).toBe(Error);
          expect(error.message).toMatch(/^.+; .+\.$/);
          refused++;
        }
      }
      expect(refused).toBeGreaterThan(50);
      expect(refused).toBeLessThan(300);
    },
  );
});
