// For files that give dozens of short commands, of which starting and warming up Node is most of
// the cost. What needs a process of its own, such as a signal or a peak of memory, uses run.ts.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect } from 'vitest';
import { workspace } from './run.js';

const logs = mkdtempSync(join(tmpdir(), 'dyad-'));
/** Node writes to a file at once, so the output is whole when the status arrives. */
const outputs = ['stdout', 'stderr'].map((name) => join(logs, name));
let resident;

function start() {
  const files = outputs.map((path) => openSync(path, 'a'));
  const child = fork(new URL('resident.js', import.meta.url), {
    execArgv: [],
    stdio: ['ignore', ...files, 'ipc'],
  });
  files.forEach((file) => closeSync(file));
  // Commander ends the process when it refuses an option. The next command starts another.
  const ended = once(child, 'exit').finally(() => (resident = undefined));
  return { child, ended };
}

async function run(cwd, args) {
  const { child, ended } = (resident ??= start());
  child.send({ cwd, args });
  const [status] = await Promise.race([once(child, 'message'), ended]);
  const [stdout, stderr] = outputs.map((path) => readFileSync(path, 'utf8'));
  outputs.forEach((path) => truncateSync(path));
  return { status, stdout, stderr };
}

afterAll(async () => {
  // A command that left a thread or a timer behind would keep the process from ending.
  resident?.child.disconnect();
  const [status] = (await resident?.ended) ?? [0];
  const late = outputs.map((path) => readFileSync(path, { encoding: 'utf8', flag: 'a+' })).join('');
  rmSync(logs, { recursive: true });
  expect({ status, late }).toEqual({ status: 0, late: '' });
});

/** As `workspace`, but the file's commands take turns in one process. Await each before the next. */
export function residentWorkspace() {
  const { path, motion } = workspace();
  return {
    path,
    motion,
    async dyad(...args) {
      const { status, stdout, stderr } = await run(path(), args);
      expect(status, stderr).toBe(0);
      return stdout;
    },
    async refusal(...args) {
      const { status, stderr } = await run(path(), args);
      expect(status).toBe(1);
      expect(stderr).toMatch(/^error: .+\n$/);
      return stderr;
    },
  };
}
