import { expect, test } from 'vitest';
import { specialise } from '../src/backends/webgpu/specialise.js';

const words = (code: string): string => code.trim().replace(/\s+/g, ' ');

test.each([
  [1, 1, 'a b e'],
  [1, 0, 'a c e'],
  [0, 1, 'd'],
])('nested branches keep one side each: %i and %i', (outer, inner, kept) => {
  const code = '#if outer\na\n#if inner\nb\n#else\nc\n#endif\ne\n#else\nd\n#endif';
  expect(words(specialise(code, { outer, inner }, false))).toBe(kept);
});

test('nested loops are written out, and a long one is left as it is', () => {
  const code = `#unroll
    for (var i = 0u; i < n; i++) {
      #unroll
      for (var j = 0u; j < 1; j++) { if (c) { f(i, j); } }
    } end`;
  const inner = '{ const j = 0u; if (c) { f(i, j); } }';
  expect(words(specialise(code, { n: 2 }, false))).toBe(
    `{ const i = 0u; ${inner} } { const i = 1u; ${inner} } end`,
  );
  expect(words(specialise(code, { n: 9 }, false))).toBe(
    `for (var i = 0u; i < n; i++) { ${inner} } end`,
  );
});
