// Does seeing a real partner help? Towers with and without A, cross-validated on two dancers' takes.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { encodeWav, SAMPLE_RATE } from '@dyad/audio';
import { readMotionFile } from '@dyad/dataset/node';
import { mirrorMotion, writeNpz, type Motion } from '@dyad/smplx';
import { mean } from '../starter/measure.js';
import { agentLosses, readPassages, withStranger } from './losses.js';
import { riseOver, table, withMargin } from './markdown.js';
import type { Plan } from './plan.js';
import { linkCorpus, reserve, step } from './steps.js';
import { trainCodec, trainTower } from './trainer.js';

const CONDITIONS = {
  partner: 'With the partner',
  alone: 'Trained without the partner',
  stranger: "With another take's partner",
};
type Losses = Record<keyof typeof CONDITIONS, number>;

/**
 * A tower without the partner learns from B alone, so each dancer gets a turn as B. Otherwise it
 * would have half the other tower's data. Mirror images are only trained on.
 */
const SCORED = ['ab', 'ba'];
const VERSIONS = [...SCORED, 'ab-mirrored', 'ba-mirrored'];

export interface Fold {
  scored: string[];
  /** For the trainer's reports, so that a plan can be tuned without a look at the scored takes. */
  watched: string[];
  trained: string[];
}

/** Every take is scored in exactly one fold. */
export function foldsOf(takes: string[], count: number): Fold[] {
  return Array.from({ length: count }, (_, fold) => {
    const places = takes.map((_, i) => (i + count - fold) % count);
    return {
      scored: takes.filter((_, i) => places[i] === 0),
      watched: takes.filter((_, i) => places[i] === 1),
      trained: takes.filter((_, i) => places[i] > 1),
    };
  });
}

/** `source` has a folder for each take, with `a.bvh` and `b.bvh`. Returns the results as Markdown. */
export async function runSalsa(
  folder: string,
  plan: Plan['salsa'],
  { source, python }: { source: string; python?: string },
): Promise<string> {
  const takes = await readTakes(source);
  if (takes.size < plan.folds)
    throw new Error(
      `${source} has ${takes.size} takes, too few for ${plan.folds} folds; plan fewer.`,
    );
  reserve(folder, { plan, source: resolve(source), twin: Boolean(python) });
  const corpus = step(join(folder, 'corpus'), (out) => writeVersions(out, takes));

  const folds = foldsOf([...takes.keys()], plan.folds);
  const results: Losses[] = [];
  for (const [index, fold] of folds.entries())
    results.push(await runFold(join(folder, `fold-${index + 1}`), corpus, fold, plan, python));

  const conditions = Object.keys(CONDITIONS) as (keyof Losses)[];
  const series = (condition: keyof Losses): number[] => results.map((fold) => fold[condition]);
  const summary = conditions.map((condition, i) => [
    CONDITIONS[condition],
    withMargin(series(condition), 3),
    i ? riseOver(series('partner'), series(condition), 3) : '—',
    i
      ? `${results.filter((fold) => fold[condition] > fold.partner).length} of ${folds.length}`
      : '—',
  ]);
  const details = folds.map(({ scored }, i) => [
    scored.join(', '),
    ...conditions.map((condition) => results[i][condition].toFixed(3)),
  ]);
  return [
    '# Salsa',
    table(["B's loss", 'Nats a code', 'Rise', 'Folds in which it rises'], summary),
    table(['Kept out', ...Object.values(CONDITIONS)], details),
  ].join('\n\n');
}

async function readTakes(source: string): Promise<Map<string, Motion[]>> {
  const takes = new Map<string, Motion[]>();
  const folders = readdirSync(source, { withFileTypes: true }).filter(
    (entry) => !entry.isFile() && !entry.name.startsWith('.'),
  );
  for (const name of folders.map((entry) => entry.name).sort()) {
    const read = (file: string): Promise<Motion> => readMotionFile(join(source, name, file));
    takes.set(name, [await read('a.bvh'), await read('b.bvh')]);
  }
  return takes;
}

/** The takes have no sound, and a conversation needs some, so each gets silence. */
function writeVersions(out: string, takes: Map<string, Motion[]>): void {
  for (const [take, dancers] of takes) {
    for (const version of VERSIONS) {
      const folder = join(out, `${take}-${version}`);
      mkdirSync(folder, { recursive: true });
      ['a', 'b'].forEach((who, seat) => {
        const motion = dancers['ab'.indexOf(version[seat])];
        const silence = new Float32Array(Math.round((motion.frames / motion.fps) * SAMPLE_RATE));
        const danced = SCORED.includes(version) ? motion : mirrorMotion(motion);
        writeFileSync(join(folder, `${who}.npz`), writeNpz(danced));
        writeFileSync(join(folder, `${who}.wav`), encodeWav([silence]));
      });
    }
  }
}

/** Means over the fold's takes, both dancers and the seeds. Not even the codec has met the takes. */
async function runFold(
  folder: string,
  corpus: string,
  { scored, watched, trained }: Fold,
  plan: Plan['salsa'],
  python?: string,
): Promise<Losses> {
  const versions = (takes: string[], names: string[]): string[] =>
    takes.flatMap((take) => names.map((name) => join(corpus, `${take}-${name}`)));
  const training = {
    folder,
    stages: plan,
    corpus: linkCorpus(join(folder, 'training'), versions(trained, VERSIONS)),
    heldOut: linkCorpus(join(folder, 'held-out'), versions(watched, SCORED)),
    data: 'salsa takes of the CMU motion capture database',
    python,
  };
  const codec = trainCodec(training);
  const seeds = Array.from({ length: plan.seeds }, (_, seed) =>
    [true, false].map((partner) =>
      trainTower(training, `${partner ? 'full' : 'no-partner'}-${seed}`, {
        codec,
        ablation: { partner },
        seed,
      }),
    ),
  );

  const passages = await readPassages(seeds[0][0], versions(scored, SCORED));
  // Strangers have not been trained on either, and dance the same role as the partner.
  const strangers = await readPassages(seeds[0][0], versions(watched, SCORED));
  const mismatched = passages.map((own, i) => withStranger(own, strangers[i % strangers.length]));
  const [partner, alone, stranger]: number[][] = [[], [], []];
  for (const [full, blind] of seeds) {
    partner.push(...(await agentLosses(full, passages)));
    alone.push(...(await agentLosses(blind, passages)));
    stranger.push(...(await agentLosses(full, mismatched)));
  }
  return { partner: mean(partner), alone: mean(alone), stranger: mean(stranger) };
}
