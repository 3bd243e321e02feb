// The pack's `run`: finds an adapter, then runs each part in a process of its own.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { PARTS } from './parts.js';

const USAGE = `Usage: run [<part>...] [--out <folder>] [-- <arguments>]

Runs the parts named, or all, and fails if any does. What they print is also kept in the folder,
which is results/<date and time> unless named. Arguments go to the one part
named: a benchmark's own options, or a pattern of tests' names.

${Object.entries(PARTS)
  .map(([name, { about }]) => `  ${name.padEnd(14)}${about}`)
  .join('\n')}`;

const script = (name: string): string => join(import.meta.dirname, `${name}.js`);

/** The machine's own Vulkan loader and drivers come first; containers often have only the driver. */
function findAdapter(): { adapter: string; env: NodeJS.ProcessEnv } {
  const { LD_LIBRARY_PATH, XDG_DATA_DIRS = '/usr/local/share:/usr/share' } = process.env;
  const carried = {
    ...process.env,
    LD_LIBRARY_PATH: [LD_LIBRARY_PATH, join(import.meta.dirname, '../runtime/lib')]
      .filter(Boolean)
      .join(':'),
    XDG_DATA_DIRS: `${XDG_DATA_DIRS}:/usr/local/nvidia/share`,
  };
  let reason = '';
  for (const env of [process.env, carried]) {
    const { status, stdout, stderr } = spawnSync(process.execPath, [script('adapter')], {
      env,
      encoding: 'utf8',
    });
    if (status === 0) return { adapter: stdout.trim(), env };
    reason = (stdout || stderr).trim();
  }
  throw new Error(`${reason} To name a driver, set VK_ICD_FILENAMES to its JSON file.`);
}

async function runPart(name: string, args: string[], env: NodeJS.ProcessEnv, out: string) {
  const part = PARTS[name];
  const command =
    'tests' in part ? [script('tests'), name] : [script('apart' in part ? part.apart : name)];
  const child = spawn(process.execPath, [...command, ...args], { env });
  const log = join(out, `${name}.txt`);
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].on('data', (chunk: Buffer) => {
      process[stream].write(chunk);
      appendFileSync(log, chunk);
    });
  }
  const [status] = await once(child, 'close');
  return status === 0;
}

async function main(): Promise<void> {
  const argv = process.argv.slice(2);
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const { values, positionals } = parseArgs({
    args: argv.slice(0, end),
    allowPositionals: true,
    options: { out: { type: 'string' }, help: { type: 'boolean', short: 'h' } },
  });
  if (values.help) return console.log(USAGE);
  const names = positionals.length > 0 ? positionals : Object.keys(PARTS);
  const args = argv.slice(end + 1);
  const unknown = names.find((name) => !Object.hasOwn(PARTS, name));
  if (unknown) throw new Error(`There is no part "${unknown}"; see --help.`);
  if (args.length > 0 && names.length > 1) throw new Error('Name one part to pass arguments to.');

  const { adapter, env } = findAdapter();
  const out = values.out ?? join('results', new Date().toISOString().replaceAll(':', '-'));
  mkdirSync(out, { recursive: true });
  const taken = readdirSync(out).find((file) => names.some((name) => file === `${name}.txt`));
  if (taken) throw new Error(`${join(out, taken)} exists; name another folder with --out.`);
  const processor = `${availableParallelism()} cores of ${cpus()[0]?.model}`;
  const machine = `Adapter: ${adapter}\nProcessor: ${processor}\nNode: ${process.version}`;
  writeFileSync(join(out, 'machine.txt'), `${machine}\n`);
  console.log(machine);

  const failed: string[] = [];
  for (const name of names) {
    console.log(`\n== ${name}`);
    if (!(await runPart(name, args, env, out))) failed.push(name);
  }
  console.log(`\nThe results are in ${out}.`);
  if (failed.length > 0) throw new Error(`These parts failed: ${failed.join(', ')}.`);
}

await main().catch((error: Error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
});
