// Embeds kernels in TypeScript, for the packages that have some. Each kernel's argument type is read
// from its own source, so no layout is matched by hand.
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/** @param {string} path @param {string} text */
export function emit(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.tmp`, `// Generated: do not edit.\n${text}\n`);
  renameSync(`${path}.tmp`, path);
}

/** @param {string} folder @param {string} ending @returns {string[]} */
export function filesIn(folder, ending) {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith(ending))
    .map((file) => file.replaceAll('\\', '/'))
    .sort();
}

/** The `name: type` pairs of a parameter list or a struct. @param {string} text */
export function fields(text) {
  const pairs = text.replace(/\/\/.*/g, '').matchAll(/(\w+)\s*:\s*(\w+)/g);
  return [...pairs].map(([, name, type]) => ({ name, type }));
}

/** @param {{ name: string }[]} tensors @param {{ name: string }[]} numbers */
export function argumentType(tensors, numbers) {
  const members = [
    ...tensors.map(({ name }) => `${name}: Tensor`),
    ...numbers.map(({ name }) => `${name}: number`),
  ];
  return `{ ${members.join('; ')} }`;
}

/**
 * A shader's text with each `// #include path` line expanded.
 * @param {string} path @param {(path: string) => string} locate @returns {string}
 */
function expand(path, locate) {
  return readFileSync(locate(path), 'utf8').replace(/^\/\/ #include (\S+)/gm, (_line, included) =>
    expand(join(dirname(path), included), locate),
  );
}

/**
 * A `Shader` constant for each compute shader in a folder, whose buffers are `Tensor`s.
 * @param {string} folder @param {(path: string) => string} locate Where a file really is.
 */
export function embedShaders(folder, locate = (path) => path) {
  const shaders = [];
  for (const file of filesIn(folder, '.wgsl')) {
    const code = expand(join(folder, file), locate)
      .replace(/^[ \t]*\/\/ (#(?:if|else|endif|unroll)\b)/gm, '$1')
      .replace(/[ \t]*\/\/.*/g, '');
    if (!code.includes('@compute')) continue;
    const name = basename(file, '.wgsl').replace(/-(\w)/g, (_, letter) => letter.toUpperCase());
    const bindings = [...code.matchAll(/@binding\((\d+)\) var<storage(, read_write)?> (\w+)/g)].map(
      ([, slot, writable, name]) => ({ name, slot: Number(slot), writable: Boolean(writable) }),
    );
    const uniforms = fields(/struct Params \{([^}]*)\}/.exec(code)?.[1] ?? '');
    const constants = [...code.matchAll(/^override (\w+)/gm)].map(([, name]) => ({ name }));
    const type = argumentType(bindings, [...uniforms, ...constants]);
    const shader = { name, bindings, uniforms, constants: constants.map(({ name }) => name), code };
    shaders.push(`export const ${name}: Shader<${type}> = ${JSON.stringify(shader)};`);
  }
  return shaders.join('\n');
}
