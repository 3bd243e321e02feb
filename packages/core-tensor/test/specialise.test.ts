import { expect, test } from 'vitest';
import { specialise } from '../src/backends/webgpu/specialise.js';

const words = (code: string): string => code.trim().replace(/\s+/g, ' ');

test.each([
  [1, 1, 'a b e'],
  [1, 0, 'a c e'],
  [0, 1, 'd'],
])('nested branches keep one side each: %i and %i', (outer, inner, kept) => {
  const code = '#if outer\na\n#if inner\nb\n#else\nc\n#endif\ne\n#else\nd\n#endif';
  expect(words(specialise(code, { outer, inner }, 0))).toBe(kept);
});

test('nested loops are written out, and a long one is left as it is', () => {
  const code = `#unroll
    for (var i = 0u; i < n; i++) {
      #unroll
      for (var j = 0u; j < 1; j++) { if (c) { f(i, j); } }
    } end`;
  const inner = '{ const j = 0u; if (c) { f(i, j); } }';
  expect(words(specialise(code, { n: 2 }, 0))).toBe(
    `{ const i = 0u; ${inner} } { const i = 1u; ${inner} } end`,
  );
  expect(words(specialise(code, { n: 9 }, 0))).toBe(
    `for (var i = 0u; i < n; i++) { ${inner} } end`,
  );
});

test('a bound may have a suffix, and a loop that jumps stays a loop', () => {
  const loop = (body: string) => `for (var i = 0u; i < 1u; i++) { ${body} }`;
  const written = (body: string) => words(specialise(`#unroll\n${loop(body)}`, {}, 0));
  expect(written('f(i);')).toBe('{ const i = 0u; f(i); }');
  for (const jump of ['break;', 'continue;']) expect(written(jump)).toBe(loop(jump));
});

test.each([
  ['#if quad\na\n#endif', /^#if quad: .* no override/],
  ['#unroll\nfor (var i = 0u; i < WIDTH; i++) { f(i); }', /^#unroll WIDTH: .* no override/],
  ['#unroll\nfor (var i = 1u; i < 4; i++) { f(i); }', /^#unroll must stand above/],
  ['#if quads\na', /^#if, #else and #endif do not match/],
])('%j is refused, and not dropped', (code, message) => {
  expect(() => specialise(code, { quads: 1 }, 0)).toThrow(message);
});
