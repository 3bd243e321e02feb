// Times every WASM row on one thread and on several, in turn, and checks that their bits are equal.
// npm run recipe -- bench/threads.ts [--threads <n>] [--rows <list>] [--size <size>]
import { createDevice } from '@dyad/core-tensor/node';
import type { Results } from './harness/job.js';
import { measureInTurn, median } from './harness/measure.js';
import { parseOptions } from './harness/options.js';
import { listRows } from './rows/list.js';

const bytesOf = (results: Results): Buffer =>
  Buffer.concat(
    Object.values(results).map((v) => Buffer.from(v.buffer, v.byteOffset, v.byteLength)),
  );

const options = parseOptions(process.argv.slice(2));
if (!options)
  throw new Error('Of the options of `npm run bench`, this takes --threads, --rows and --size.');
const { threads, wanted, size = 'starter' } = options;
const devices = await Promise.all(
  [1, threads].map((threads) => createDevice({ kind: 'wasm', threads })),
);
const scale = { backend: 'wasm', adapter: '', hardware: false, copyRate: NaN, size } as const;

console.log(`Ratio  1 thread (ms)  ${devices[1].info.threads} threads (ms)`);
const ratios = [];
for (const row of listRows(scale).filter(wanted)) {
  const runs = [];
  for (const device of devices) {
    const job = await row.ours(device);
    await job.run();
    const bytes = bytesOf(await job.read());
    runs.push({ job, bytes });
  }
  if (!runs[0].bytes.equals(runs[1].bytes)) throw new Error(`${row.title}: the results differ.`);
  const times = await measureInTurn(runs.map(({ job }) => job));
  const [one, many] = times.map((ms) => ms / row.calls);
  ratios.push(one / many);
  const cells = [one, many].map((ms) => ms.toFixed(3).padStart(15)).join(' ');
  console.log(`${(one / many).toFixed(2).padEnd(5)}${cells}  ${row.title}`);
  for (const { job } of runs) await job.dispose();
}
console.log(
  `The median ratio is ${median(ratios).toFixed(2)}, and every result had the same bits.`,
);
