// What WGSL cannot say for itself, settled in a shader's text just before it is compiled.
import type { Call } from '../backend.js';

type Numbers = Call['numbers'];

/** The innermost `#if`, with or without an `#else`. */
const BRANCH = /#if (\w+)((?:(?!#if )[^])*?)(?:#else((?:(?!#if )[^])*?))?#endif/;
const UNROLLED = /#unroll\s+for \(var (\w+) = 0u; \1 < (\w+); \1\+\+\) (?=\{)/;
/** A longer loop is left to the compiler: SwiftShader takes minutes over a very long shader. */
const MOST_COPIES = 8;

/** Keeps one side of each `#if`: dead code must still compile, and a type cannot be chosen. */
function branch(code: string, conditions: Numbers): string {
  while (BRANCH.test(code)) {
    code = code.replace(BRANCH, (_, name: string, present: string, absent: string = '') =>
      conditions[name] ? present : absent,
    );
  }
  return code;
}

function endOfBlock(code: string, start: number): number {
  let [end, depth] = [start, 0];
  do depth += Number(code[end] === '{') - Number(code[end] === '}');
  while (++end < code.length && depth > 0);
  return end;
}

/** Writes out each `#unroll` loop: an array stays in registers only if all its indices are constant. */
function unroll(code: string, numbers: Numbers): string {
  const loop = UNROLLED.exec(code);
  if (!loop) return code;
  const [head, index, bound] = loop;
  const start = loop.index + head.length;
  const end = endOfBlock(code, start);
  const body = unroll(code.slice(start + 1, end), numbers);
  const length = numbers[bound] ?? Number(bound);
  const copy = (_: unknown, i: number): string => `{ const ${index} = ${i}u;${body}`;
  const written =
    length > MOST_COPIES
      ? `${head.replace('#unroll', '')}{${body}`
      : Array.from({ length }, copy).join('\n');
  return code.slice(0, loop.index) + written + unroll(code.slice(end), numbers);
}

/**
 * A real `override` cannot size a private array, so each becomes a `const`. `subgroup` is the fewest
 * lanes that a subgroup may have, or 0 without them; the shader knows it as `SUBGROUP`.
 */
export function specialise(code: string, numbers: Numbers, subgroup: number): string {
  const enable =
    subgroup && code.includes('#if subgroups')
      ? `enable subgroups; const SUBGROUP = ${subgroup}u;\n`
      : '';
  const settled = unroll(branch(code, { ...numbers, subgroups: subgroup }), numbers);
  return (enable + settled).replace(
    /^override (\w+): (\w+);/gm,
    (_, name: string, type: string) => `const ${name}: ${type} = ${numbers[name]};`,
  );
}
