// Compiles the kernels under a source folder's `ops/`, and embeds them in its `generated/`. The
// folder is this package's own, or a guest's: that of any other project.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runInNewContext } from 'node:vm';
import asc from 'assemblyscript/asc';
import { argumentType, embedShaders, emit, fields, filesIn } from './embed.js';

export const OWN_SOURCE = fileURLToPath(new URL('../src', import.meta.url));

/** The first page of a device's memory is left to guests' static data. */
const GUEST_BYTES = 65_536;
const FLAGS = [
  '-O3 --noAssert --runtime stub --enable simd,relaxed-simd --use abort= --disableWarning 112',
  '--importMemory --maximumMemory 65536',
].join(' ');

/**
 * `mad` is written with instructions that stand for its two halves, so that they can be found here.
 * They become a product and a sum, padded so that `backends/wasm/binary.ts` can find and fuse them.
 */
const MAD_HALVES = [
  ['\xfd\x8d\x02\xfd\x81\x02', '\xfd\xe6\x01\x01\x01\x01'],
  ['\xfd\x8e\x02\xfd\x82\x02', '\xfd\xe4\x01\x01\x01\x01'],
];

/** Or else the optimiser merges copies of an inlined function that differ only in a constant argument. */
const PROPAGATE_FIRST = {
  /** @param {{ runPasses(passes: string[]): void }} module */
  afterCompile: (module) => module.runPasses(['precompute-propagate']),
};

/** @param {string} source */
export async function compile(source) {
  const isGuest = realpathSync(source) !== OWN_SOURCE;
  const ops = join(source, 'ops');
  /** A guest's `ops/shared/` falls back on ours, so a folder builds alike in either place. @param {string} path */
  const locate = (path) => {
    const name = relative(ops, path);
    const isOurs = name.startsWith(`shared${sep}`) && !existsSync(path);
    return isOurs ? join(OWN_SOURCE, 'ops', name) : path;
  };
  /** @param {string} file @param {string} type @param {string} text */
  const emitTyped = (file, type, text) => {
    const imports = isGuest
      ? `import type { ${type}, Tensor } from '@dyad/core-tensor/kernels';`
      : `import type { ${type} } from '../backends/backend.js';\nimport type { Tensor } from '../tensor.js';`;
    emit(join(source, 'generated', file), `${imports}\n${text}`);
  };

  const routines = findRoutines(ops);
  const entry = routines.map(({ name, path }) => `export { ${name} } from './ops/${path}';`);
  const binary = await assemble(entry, (name) => locate(join(source, name)), isGuest);
  const base64 = `export const WASM_BASE64: string = '${Buffer.from(binary).toString('base64')}';`;
  const constants = routines.map(
    ({ name, type, parameters, parallel }) =>
      `export const ${name}: Routine<${type}> = { name: '${name}', parameters: ${JSON.stringify(parameters)}${parallel ? `, parallel: ${parallel}` : ''}${isGuest ? ', binary' : ''} };`,
  );
  if (isGuest) constants.unshift("import { WASM_BASE64 as binary } from './wasm.js';");

  emitTyped('shaders.ts', 'Shader', embedShaders(ops, locate));
  emitTyped('routines.ts', 'Routine', constants.join('\n'));
  emit(join(source, 'generated', 'wasm.ts'), base64);
  if (!isGuest) await embedWorker();
}

/** The script of the wasm device's workers. As text, it asks nothing of a user's bundler. */
async function embedWorker() {
  const { build } = await import('esbuild');
  const { outputFiles } = await build({
    entryPoints: [join(OWN_SOURCE, 'backends/wasm/worker.ts')],
    bundle: true,
    minify: true,
    write: false,
    target: 'es2022',
  });
  emit(
    join(OWN_SOURCE, 'generated/worker.ts'),
    `export const WORKER_SCRIPT: string = ${JSON.stringify(outputFiles[0].text)};`,
  );
}

/** The exported functions that are marked `@kernel`. @param {string} ops */
function findRoutines(ops) {
  return filesIn(ops, '.as.ts').flatMap((file) => {
    const text = readFileSync(join(ops, file), 'utf8');
    const marked = text.matchAll(/@kernel([^]*?)export function (\w+)\(([^]*?)\): void/g);
    return [...marked].map(([, comment, name, list]) => {
      const parameters = fields(list);
      const split = /@parallel ([^]*?)\*\//.exec(comment)?.[1].replace(/^\s*\*/gm, '');
      const range = split ? parameters.splice(-2).map(({ name }) => name) : [];
      if (split && range.join() !== 'from,to')
        throw new Error(`${name} is @parallel, so its last parameters must be from and to.`);
      return {
        name,
        parallel: split && splitFunction(name, split, parameters),
        path: file.replace(/\.ts$/, ''),
        parameters: parameters.map(({ name }) => name),
        type: argumentType(
          parameters.filter(({ type }) => type === 'usize'),
          parameters.filter(({ type }) => type !== 'usize'),
        ),
      };
    });
  });
}

/**
 * A `@parallel` line is the inside of a JavaScript object, in terms of the routine's numbers.
 * @param {string} routine @param {string} split @param {{ name: string, type: string }[]} parameters
 */
function splitFunction(routine, split, parameters) {
  const words = new Set(split.match(/\w+\b(?!:)/g));
  const used = parameters.filter(({ name, type }) => type !== 'usize' && words.has(name));
  const source = `({ ${used.map(({ name }) => name).join(', ')} }) => ({ ${split.trim()} })`;
  try {
    const { items, work } = runInNewContext(source)(new Proxy({}, { get: () => 1 }));
    if (items >= 0 && work >= 0) return source;
    throw new Error('it must give items and work');
  } catch (cause) {
    throw new Error(
      `The @parallel line of ${routine} is wrong (${/** @type {Error} */ (cause).message}); write it as in "items: rows, work: rows * width".`,
      { cause },
    );
  }
}

/**
 * A call spills every vector register, so each function that takes or returns a `v128` is inlined,
 * as is one whose comment ends in `@inline`.
 * The decorator is added here because it is not valid TypeScript, which the linters read.
 * @param {string} text
 */
const inlineVectorFunctions = (text) =>
  text.replace(/^(?=(export )?function [^{]*v128)|(?<=@inline \*\/\n)/gm, '@inline ');

/** @param {string[]} entry @param {(name: string) => string} locate @param {boolean} isGuest */
async function assemble(entry, locate, isGuest) {
  const memory = `--memoryBase ${isGuest ? 16 : GUEST_BYTES}`;
  let text = '';
  const { error } = await asc.main(`entry.ts -o out.wasm ${FLAGS} ${memory}`.split(' '), {
    stderr: process.stderr,
    transforms: [/** @type {import('assemblyscript/transform').Transform} */ (PROPAGATE_FIRST)],
    readFile(name) {
      if (name === 'entry.ts') return [...entry, 'export const heapBase = __heap_base;'].join('\n');
      const path = locate(name);
      return existsSync(path) ? inlineVectorFunctions(readFileSync(path, 'utf8')) : null;
    },
    writeFile: (_name, bytes) => void (text = Buffer.from(bytes ?? '').toString('latin1')),
  });
  if (error) throw new Error(`The AssemblyScript does not compile: ${error.message}.`);
  for (const [marker, half] of MAD_HALVES) text = text.replaceAll(marker, half);
  const binary = new Uint8Array(Buffer.from(text, 'latin1'));
  await expectRoom(binary, isGuest ? 1 : 2);
  return binary;
}

/**
 * A module asks for the pages that its static data takes, and traps if its scratch is too large.
 * @param {Uint8Array<ArrayBuffer>} binary @param {number} pages
 */
async function expectRoom(binary, pages) {
  const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
  const imports = { env: { memory }, 'scratch.as': { base: 0 } };
  await WebAssembly.instantiate(binary, imports).catch((cause) => {
    throw new Error(
      'The routines need more than 64 KiB of static data, more than 2 MiB of scratch, or an import; pass what is large as tensors.',
      { cause },
    );
  });
}
