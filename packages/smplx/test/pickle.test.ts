import { describe, expect, test } from 'vitest';
import { bytesOf, PyObject, readPickle } from '@dyad/pickle';
import { ARRAY_CLASSES, toArray } from '../src/model/pickled-arrays.js';
import { FILES } from './body-files.js';

const NOTHING = /^$/;
const read = (text, allowed = NOTHING) => readPickle(Buffer.from(text, 'latin1'), allowed);

describe('a pickle', () => {
  const names = Object.keys(FILES).filter((name) => name.startsWith('values-'));

  test('is at hand for each protocol of both Pythons', () => expect(names).toHaveLength(3 + 6));

  test.for(names)("gives Python's own values: %s", (name) => {
    const { bytes, ...values } = Object.fromEntries(readPickle(FILES[name], NOTHING) as never);
    expect([...bytesOf(bytes)]).toEqual([...Array(256).keys()]);
    expect(values).toEqual({
      numbers: [0, 255, 65535, -2, 2 ** 40, -(2 ** 40), 0.1, -Infinity],
      constants: [null, true, false],
      text: 'é\\u0041\n世😀',
      containers: [[1], [2], new Map([['k', 3]]), [], [4], new Map()],
    });
  });

  test('keeps shared values shared', () => {
    const [first, second] = read('(]q\x07h\x07t.') as unknown[];
    expect(first).toBe(second);
  });

  test('unescapes long text whole', () => {
    expect(read(`V${'a\\u0000'.repeat(30_000)}\n.`)).toBe('a\0'.repeat(30_000));
  });

  test('has its calls written down, and not made', () => {
    const expected = Object.assign(new PyObject('shop.Order', [1]), { state: 2 });
    for (const call of [
      'cshop\nOrder\nK\x01\x85R',
      '(K\x01ishop\nOrder\n',
      '(cshop\nOrder\nK\x01o',
    ])
      expect(read(`${call}K\x02b.`, /^shop\.Order$/)).toStrictEqual(expected);
  });

  test('may name nothing outside the list, by any opcode', () => {
    for (const text of ['cshop\nOrder\n.', '(ishop\nOrder\n.', '\x8c\x04shop\x8c\x05Order\x93.'])
      expect(() => read(text, ARRAY_CLASSES)).toThrow(/calls for shop.Order, .*numpy.savez/);
    expect(() => read('cbuiltins\nprint\n.', ARRAY_CLASSES)).toThrow(/builtins.print/);
    expect(() => read('cnumpy\nload\n.', ARRAY_CLASSES)).toThrow(/numpy.load/);
  });

  test('is refused when it is too new, too long or cut short', () => {
    expect(() => read('\x80\x06N.')).toThrow(/protocol 6/);
    expect(() => read('N0'.repeat(125_001))).toThrow(/over 250000 parts/);
    expect(() => read('\x8e\0\0\0\0\0\0\0\x7f.')).toThrow(/cut short at byte 9/);
  });
});

describe('a pickled array', () => {
  const array = (text) => () => toArray(read(text, ARRAY_CLASSES), 'x', text.length);

  test('cannot grow without end from a short file', () => {
    expect(array(']q\0h\0a.')).toThrow(/too deeply nested/);
    const tenfold = `(${'h\0'.repeat(10)}lq\0`;
    expect(array(`K\x01q\0${tenfold.repeat(12)}.`)).toThrow(/too large/);
    const sparse = { _shape: '(I999\nI999\nt', data: ']', indices: ']', indptr: ']' };
    const state = Object.entries(sparse).map(([key, value]) => `V${key}\n${value}`);
    expect(array(`cscipy.sparse.csc\ncsc_matrix\n)\x81(${state.join('')}db.`)).toThrow(/too large/);
  });

  test('is refused when its rows differ', () => {
    expect(array('((K\x01l(K\x01K\x02ll.')).toThrow(/not an array of numbers/);
  });
});
