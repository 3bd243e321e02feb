// Runs the bundled test files in one folder beside this one: tests.js <folder> [<pattern of names>]
import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { startTests, type Task, type VitestRunner } from '@vitest/runner';

const [group, pattern] = process.argv.slice(2);
const folder = join(import.meta.dirname, group);
const totals = { passed: 0, failed: 0, skipped: 0 };

function report({ type, fullTestName, name, result }: Task): void {
  if (result?.state === 'fail' && result.errors?.length) {
    totals.failed++;
    console.log(`FAIL  ${fullTestName || basename(name)}: ${result.errors[0].message}`);
  } else if (type === 'test') {
    totals[result?.state === 'pass' ? 'passed' : 'skipped']++;
  }
}

const runner: VitestRunner = {
  config: {
    root: folder,
    name: undefined,
    setupFiles: [],
    testNamePattern: pattern ? new RegExp(pattern) : undefined,
    passWithNoTests: false,
    allowOnly: false,
    sequence: { seed: 0, hooks: 'stack', setupFiles: 'list' },
    chaiConfig: undefined,
    maxConcurrency: 1,
    testTimeout: 180_000,
    hookTimeout: 180_000,
    retry: 0,
    includeTaskLocation: false,
    tags: [],
    tagsFilter: undefined,
    strictTags: false,
  },
  importFile: (path) => import(path),
};

const everyTask = (task: Task): Task[] => [
  task,
  ...(task.type === 'suite' ? task.tasks.flatMap(everyTask) : []),
];

for (const name of readdirSync(folder)) {
  const [file] = await startTests([join(folder, name)], runner);
  everyTask(file).forEach(report);
  const seconds = ((file.result?.duration ?? 0) / 1000).toFixed(1);
  console.log(`${file.result?.state === 'fail' ? 'FAIL' : 'ok  '}  ${name} (${seconds} s)`);
}
console.log(`${totals.passed} passed, ${totals.failed} failed, ${totals.skipped} skipped`);
if (totals.failed > 0 || totals.passed === 0) process.exitCode = 1;
