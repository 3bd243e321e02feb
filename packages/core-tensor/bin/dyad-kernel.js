#!/usr/bin/env node
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';

const USAGE = `Usage: dyad-kernel <src>/ops/<name> [--compile-only]

Compiles the kernels under <src>/ops into <src>/generated, checks the folder's *.cases.ts on
WASM and on WebGPU, and times the largest case. It needs the packages assemblyscript, tsx and webgpu.`;

/** @param {string} file */
async function casesIn(file) {
  const { cases } = await import(pathToFileURL(file).href).catch((cause) => {
    if (!/index\.js' does not provide an export/.test(cause.message)) throw cause;
    throw new Error(`${cause.message}; register the operation there.`, { cause });
  });
  if (!cases?.length) throw new Error(`${file} must export a list named "cases".`);
  return cases;
}

async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { 'compile-only': { type: 'boolean' }, help: { type: 'boolean', short: 'h' } },
  });
  if (values.help) return console.log(USAGE);
  if (positionals.length !== 1) throw new Error('Name one folder, such as src/ops/softcap.');
  const folder = resolve(positionals[0]);
  const casesFile = join(folder, `${basename(folder)}.cases.ts`);
  if (basename(dirname(folder)) !== 'ops' || !existsSync(folder))
    throw new Error(`${positionals[0]} is no folder in an "ops" folder; see --help.`);
  if (!existsSync(casesFile)) throw new Error(`${casesFile} is missing; write its cases there.`);

  const { compile } = await import('../tools/compile.js');
  await compile(dirname(dirname(folder)));
  if (values['compile-only']) return;

  // All that follows may be TypeScript, and may import what has just been compiled.
  (await import('tsx/esm/api')).register();
  const files = readdirSync(folder).filter((name) => name.endsWith('.cases.ts'));
  const cases = await Promise.all(files.map((name) => casesIn(join(folder, name))));
  const { trial } = await import('../tools/trial.js');
  const failures = await trial(cases.flat());
  if (failures > 0) throw new Error(`${failures} of the checks failed.`);
}

await main().catch((error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
});
