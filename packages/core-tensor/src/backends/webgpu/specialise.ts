// What WGSL cannot say for itself, settled in a shader's text just before it is compiled.
import type { Call } from '../backend.js';

type Numbers = Call['numbers'];

/** The innermost `#if`, with or without an `#else`. */
const BRANCH = /#if (\w+)((?:(?!#if )[^])*?)(?:#else((?:(?!#if )[^])*?))?#endif/;
const UNROLLED = /#unroll\s+for \(var (\w+) = 0u; \1 < (\w+); \1\+\+\) (?=\{)/;
/** A longer loop is left to the compiler: SwiftShader takes minutes over a very long shader. */
const MOST_COPIES = 8;

function valueOf(directive: string, name: string, constants: Numbers): number {
  if (name in constants) return constants[name];
  throw new Error(`${directive} ${name}: the shader has no override of that name; declare one.`);
}

/** Keeps one side of each `#if`: dead code must still compile, and a type cannot be chosen. */
function branch(code: string, conditions: Numbers): string {
  while (BRANCH.test(code)) {
    code = code.replace(BRANCH, (_, name: string, present: string, absent: string = '') =>
      valueOf('#if', name, conditions) ? present : absent,
    );
  }
  if (/#(if|else|endif)\b/.test(code))
    throw new Error('#if, #else and #endif do not match in a shader.');
  return code;
}

function endOfBlock(code: string, start: number): number {
  let [end, depth] = [start, 0];
  do depth += Number(code[end] === '{') - Number(code[end] === '}');
  while (++end < code.length && depth > 0);
  return end;
}

/** Writes out each `#unroll` loop: an array stays in registers only if all its indices are constant. */
function unroll(code: string, constants: Numbers): string {
  const loop = UNROLLED.exec(code);
  if (!loop) return code;
  const [head, index, bound] = loop;
  const start = loop.index + head.length;
  const end = endOfBlock(code, start);
  const body = unroll(code.slice(start + 1, end), constants);
  const length = /^\d/.test(bound) ? parseInt(bound) : valueOf('#unroll', bound, constants);
  const copy = (_: unknown, i: number): string => `{ const ${index} = ${i}u;${body}`;
  const written =
    length > MOST_COPIES || /\b(break|continue)\b/.test(body)
      ? `${head.replace('#unroll', '')}{${body}`
      : Array.from({ length }, copy).join('\n');
  return code.slice(0, loop.index) + written + unroll(code.slice(end), constants);
}

/**
 * A real `override` cannot size a private array, so each becomes a `const`. `subgroup` is the fewest
 * lanes that a subgroup may have, or 0 without them; the shader knows it as `SUBGROUP`.
 */
export function specialise(code: string, constants: Numbers, subgroup: number): string {
  const enable =
    subgroup && code.includes('#if subgroups')
      ? `enable subgroups; const SUBGROUP = ${subgroup}u;\n`
      : '';
  const settled = unroll(branch(code, { ...constants, subgroups: subgroup }), constants);
  if (settled.includes('#unroll'))
    throw new Error(
      '#unroll must stand above a loop of the form `for (var i = 0u; i < n; i++) {`.',
    );
  return (enable + settled).replace(
    /^override (\w+): (\w+);/gm,
    (_, name: string, type: string) => `const ${name}: ${type} = ${constants[name]};`,
  );
}
