// Times `dyad data prepare` on a synthetic Seamless corpus and on one ten times its size, and checks
// that time grows with the corpus and memory does not. Needs GNU time and a built checkout.
import { execFileSync } from 'node:child_process';
import {
  linkSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { seamlessFiles, seamlessPair, writeFiles } from '@dyad/testing/seamless';

const { values } = parseArgs({
  options: {
    pairs: { type: 'string', default: '12' },
    seconds: { type: 'string', default: '30' },
    model: { type: 'string', multiple: true, default: ['dyaplex', 'flow'] },
  },
});

const [PAIRS, SECONDS] = [Number(values.pairs), Number(values.seconds)];
const MAX_TIME_RATIO = 12;
const MAX_MEMORY_RATIO = 1.2;
const BIN = fileURLToPath(new URL('../../packages/cli/bin/dyad.js', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'dyad-'));
const TAKES = seamlessPair(1, { seconds: SECONDS, lost: (frame) => frame % 400 < 10 });

/** Every pair is a link to the same files, as the work does not depend on what they hold. */
function linkCorpus(pairs: number): string {
  const corpus = join(scratch, `corpus-${pairs}`);
  const archive = join(corpus, 'improvised/train/0000/0000');
  mkdirSync(archive, { recursive: true });
  for (let session = 1; session <= pairs; session++) {
    seamlessPair(session).forEach(({ id }, who) => {
      for (const file of readdirSync(join(scratch, String(who))))
        linkSync(join(scratch, String(who), file), join(archive, id + extname(file)));
    });
  }
  return corpus;
}

/** Processor time, which other work on the machine disturbs less than it does the clock. */
function timed(...args: string[]): { read: number; seconds: number; megabytes: number } {
  const log = join(scratch, 'time');
  const command = [process.execPath, BIN, 'data', 'prepare', ...args, '--device', 'wasm', '--json'];
  const output = execFileSync('time', ['-f', '%U %S %M', '-o', log, ...command], {
    encoding: 'utf8',
  });
  const [user, system, kilobytes] = readFileSync(log, 'utf8').split(' ').map(Number);
  return { read: JSON.parse(output).read, seconds: user + system, megabytes: kilobytes / 1000 };
}

const bytesIn = (folder: string): number =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => statSync(join(folder, name)))
    .reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);

try {
  TAKES.forEach((take, who) => writeFiles(join(scratch, String(who)), seamlessFiles(take)));
  const corpora = [PAIRS, 10 * PAIRS].map((pairs) => ({ pairs, corpus: linkCorpus(pairs) }));
  console.log(
    '| Model | Pairs | Processor seconds | Peak memory (MB) | A rerun (s) | Written (MB an hour) |',
  );
  console.log('| --- | --- | --- | --- | --- | --- |');
  for (const model of values.model) {
    const [small, large] = corpora.map(({ pairs, corpus }) => {
      const out = join(scratch, 'prepared');
      const [first, again] = [0, 1].map(() => timed(corpus, '-o', out, '--model', model));
      if (first.read !== pairs || again.read !== 0)
        throw new Error(
          `Of ${pairs} pairs, one run read ${first.read} and the next ${again.read}.`,
        );
      const perHour = bytesIn(out) / 1e6 / ((pairs * SECONDS) / 3600);
      rmSync(out, { recursive: true });
      const cells = [
        first.seconds.toFixed(1),
        first.megabytes.toFixed(0),
        again.seconds.toFixed(1),
        perHour.toFixed(0),
      ];
      console.log(`| ${[model, pairs, ...cells].join(' | ')} |`);
      return first;
    });
    const [time, memory] = [large.seconds / small.seconds, large.megabytes / small.megabytes];
    console.log(`| ${model} | × 10 | × ${time.toFixed(1)} | × ${memory.toFixed(2)} | | |`);
    if (!(time < MAX_TIME_RATIO && memory < MAX_MEMORY_RATIO)) process.exitCode = 1;
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
