// Compiles the kernels under a source folder's `ops/`, and embeds them in its `generated/`. The
// folder is this package's own, or a guest's: that of any other project.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import asc from 'assemblyscript/asc';
import { argumentType, embedShaders, emit, fields, filesIn } from './embed.js';

export const OWN_SOURCE = fileURLToPath(new URL('../src', import.meta.url));

/** The first page of a device's memory is left to guests' static data. */
const GUEST_BYTES = 65_536;
const FLAGS = '-O3 --noAssert --runtime stub --enable simd --use abort= --disableWarning 112';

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
    ({ name, type, parameters }) =>
      `export const ${name}: Routine<${type}> = { name: '${name}', parameters: ${JSON.stringify(parameters)}${isGuest ? ', binary' : ''} };`,
  );
  if (isGuest) constants.unshift("import { WASM_BASE64 as binary } from './wasm.js';");

  emitTyped('shaders.ts', 'Shader', embedShaders(ops, locate));
  emitTyped('routines.ts', 'Routine', constants.join('\n'));
  emit(join(source, 'generated', 'wasm.ts'), base64);
}

/** The exported functions that are marked `@kernel`. @param {string} ops */
function findRoutines(ops) {
  return filesIn(ops, '.as.ts').flatMap((file) => {
    const text = readFileSync(join(ops, file), 'utf8');
    const marked = text.matchAll(/@kernel[^]*?export function (\w+)\(([^]*?)\): void/g);
    return [...marked].map(([, name, list]) => {
      const parameters = fields(list);
      return {
        name,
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
 * A call spills every vector register, so each function that takes or returns a `v128` is inlined.
 * The decorator is added here because it is not valid TypeScript, which the linters read.
 * @param {string} text
 */
const inlineVectorFunctions = (text) =>
  text.replace(/^(?=(export )?function [^{]*v128)/gm, '@inline ');

/** @param {string[]} entry @param {(name: string) => string} locate @param {boolean} isGuest */
async function assemble(entry, locate, isGuest) {
  const memory = isGuest ? '--importMemory --memoryBase 16' : `--memoryBase ${GUEST_BYTES}`;
  let binary = new Uint8Array();
  const { error } = await asc.main(`entry.ts -o out.wasm ${FLAGS} ${memory}`.split(' '), {
    stderr: process.stderr,
    readFile(name) {
      if (name === 'entry.ts') return [...entry, 'export const heapBase = __heap_base;'].join('\n');
      const path = locate(name);
      return existsSync(path) ? inlineVectorFunctions(readFileSync(path, 'utf8')) : null;
    },
    writeFile: (_name, bytes) => void (binary = new Uint8Array(Buffer.from(bytes ?? ''))),
  });
  if (error) throw new Error(`The AssemblyScript does not compile: ${error.message}.`);
  if (isGuest) await expectRoom(binary);
  return binary;
}

/** A module asks for the pages that its static data takes. @param {Uint8Array<ArrayBuffer>} binary */
async function expectRoom(binary) {
  const memory = new WebAssembly.Memory({ initial: 1 });
  await WebAssembly.instantiate(binary, { env: { memory } }).catch((cause) => {
    throw new Error(
      'The routines need more than 64 KiB of static data, or an import; pass large tables and scratch as tensors.',
      { cause },
    );
  });
}
