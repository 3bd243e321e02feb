// `npm run bench`: times dyad and its peers in turn, on one device.
import { contest, type Outcome } from './harness/contest.js';
import { Entrant } from './harness/entrant.js';
import { parseOptions, USAGE, type Options } from './harness/options.js';
import { describeDevice, describeOutcome } from './harness/report.js';
import { OURS } from './harness/settings.js';
import { listRows } from './rows/list.js';

async function main(options: Options): Promise<void> {
  const print = options.json ? console.error : console.log;
  const outcomes: Outcome[] = [];
  for (const backend of options.backends) {
    const settings = { backend, threads: options.threads };
    const [ours, ...peers] = ([OURS, ...options.peers] as const).map(
      (library) => new Entrant(library, settings, options.timeout),
    );
    try {
      const device = await ours.ask('survey').catch((error: Error) => {
        if (options.backends.length === 1) throw error;
        print(`${backend}: NOT RUN. ${error.message}\n`);
      });
      if (!device) continue;
      print(describeDevice(device));
      const scale = { size: options.size ?? (device.hardware ? 'paper' : 'starter'), ...device };
      for (const row of listRows(scale).filter(options.wanted)) {
        const outcome = await contest(row, scale, ours, peers, options.together);
        outcomes.push(outcome);
        print(describeOutcome(outcome));
      }
    } finally {
      for (const entrant of [ours, ...peers]) entrant.stop();
    }
  }
  if (options.json) console.log(JSON.stringify(outcomes, null, 2));
  const failed = outcomes.filter(({ failure }) => failure);
  if (failed.length) throw new Error(`${failed.length} of ${outcomes.length} rows failed.`);
}

// By `exit`, the libraries' processes end too.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

try {
  const options = parseOptions(process.argv.slice(2));
  if (options) await main(options);
  else console.log(USAGE);
} catch (error) {
  console.error(`error: ${(error as Error).message}`);
  process.exitCode = 1;
}
