// Repeats DyaPlex's experiments at a small size, and prints the results as Markdown.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { runAblations } from './ablations.js';
import { readPlan } from './plan.js';
import { runSalsa } from './salsa.js';

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      out: { type: 'string', default: 'work/claims' },
      plan: { type: 'string', default: fileURLToPath(new URL('plan.json', import.meta.url)) },
      corpus: { type: 'string', default: 'work/corpus' },
      test: { type: 'string', default: 'work/test/held-out' },
      salsa: { type: 'string', default: 'work/salsa' },
      codec: { type: 'string' },
      python: { type: 'string' },
    },
  });
  const plan = readPlan(values.plan);
  const experiments = new Map<string, (folder: string) => Promise<string>>([
    ['ablations', (folder) => runAblations(folder, plan.ablations, values)],
    ['salsa', (folder) => runSalsa(folder, plan.salsa, { ...values, source: values.salsa })],
  ]);
  const unknown = positionals.find((name) => !experiments.has(name));
  if (unknown) throw new Error(`There is no experiment "${unknown}"; name ablations or salsa.`);

  for (const [name, run] of experiments) {
    if (positionals.length > 0 && !positionals.includes(name)) continue;
    const folder = join(values.out, name);
    const results = `${(await run(folder)).trimEnd()}\n`;
    writeFileSync(join(folder, 'results.md'), results);
    console.log(results);
  }
}

await main().catch((error: unknown) => {
  console.error(`error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
});
