// DyaPlex's Table 2 and Figure 5: the full tower and four ablations, trained alike on one codec.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { listCorpus } from '@dyad/dataset/node';
import type { TowerConfig } from '@dyad/dyaplex';
import { sharesByAge, traceAttention } from './attention.js';
import { drawAttention, type Panel } from './figure.js';
import { agentLosses, readPassages, withStranger } from './losses.js';
import { riseOver, table, withMargin } from './markdown.js';
import type { Plan } from './plan.js';
import { dyad, linkCorpus, reserve, step } from './steps.js';
import { trainCodec, trainTower } from './trainer.js';

export interface AblationInputs {
  /** With `training/` and `held-out/`. */
  corpus: string;
  /** The conversations to score. */
  test: string;
  codec?: string;
  python?: string;
}

/** The full tower is first, since `dyad eval` compares the others with the first. */
const TOWERS: Record<string, Partial<TowerConfig>> = {
  full: {},
  'no-self-attention': { selfAttention: false },
  'no-partner': { partner: false },
  'no-cross-attention': { crossAttention: false },
  'no-cross-rope': { crossRope: false },
};
const ATTENTION_CLIPS = 12;
/** A quarter of a second: about the delay between a cue and the movement that follows it. */
const RECENT_FRAMES = 3;
const FIGURE = 'attention.svg';

/** Each tower's checkpoint, by its name. */
type Towers = Record<string, string>;

/** Returns the results as Markdown, which refers to a figure in `folder`. */
export async function runAblations(
  folder: string,
  plan: Plan['ablations'],
  { corpus, test, codec: given, python }: AblationInputs,
): Promise<string> {
  const clips = (await listCorpus(test)).slice(0, plan.clips);
  if (clips.length < plan.clips)
    throw new Error(
      `${test} has ${clips.length} conversations, and the plan scores ${plan.clips}; compose more.`,
    );
  const paths = [corpus, test, given].map((path) => path && resolve(path));
  reserve(folder, { plan, paths, twin: Boolean(python) });

  const training = {
    folder,
    stages: plan,
    corpus: join(corpus, 'training'),
    heldOut: join(corpus, 'held-out'),
    data: 'the rehearsal corpus',
    python,
  };
  const codec = given ?? trainCodec(training);
  const towers: Towers = {};
  for (const [name, ablation] of Object.entries(TOWERS))
    towers[name] = trainTower(training, name, { codec, ablation });

  return [
    '# Ablations',
    "## B's loss",
    await tabulateLosses(towers, clips, plan.seconds),
    '## Attention',
    await tabulateAttention(folder, towers, clips.slice(0, ATTENTION_CLIPS), plan.seconds),
    `![Cross-attention without and with RoPE](${FIGURE})`,
    '## Scores',
    score(folder, towers, clips, plan.seconds),
  ].join('\n\n');
}

async function tabulateLosses(towers: Towers, clips: string[], seconds: number): Promise<string> {
  const passages = await readPassages(towers.full, clips, seconds);
  const mismatched = passages.map((own, i) => withStranger(own, passages[(i + 1) % clips.length]));
  const rows = [];
  let full: number[] | undefined;
  for (const [name, checkpoint] of Object.entries(towers)) {
    const losses = await agentLosses(checkpoint, passages);
    const beside = await agentLosses(checkpoint, mismatched);
    const rise = full ? riseOver(full, losses, 4) : '—';
    rows.push([name, withMargin(losses, 3), rise, riseOver(losses, beside, 4)]);
    full ??= losses;
  }
  return table(['Tower', 'Nats a code', 'Above the full tower', 'Rise beside a stranger'], rows);
}

async function tabulateAttention(
  folder: string,
  towers: Towers,
  clips: string[],
  seconds: number,
): Promise<string> {
  const panels: Panel[] = [];
  for (const title of ['no-cross-rope', 'full'])
    panels.push({ title, clips: await traceAttention(towers[title], clips, seconds) });
  writeFileSync(join(folder, FIGURE), drawAttention(panels));

  const percentWithin = (frames: number, shares: number[]): number =>
    100 * shares.slice(0, frames).reduce((total, share) => total + share);
  const rows = panels.map(({ title, clips }) => {
    const shares = clips.map(sharesByAge);
    const cells = [1, RECENT_FRAMES].map((frames) =>
      withMargin(
        shares.map((own) => percentWithin(frames, own)),
        1,
      ),
    );
    return [title, ...cells];
  });
  return table(
    ['Tower', "On the frame's own speech, %", `On the last ${RECENT_FRAMES} frames, %`],
    rows,
  );
}

/** The paper's protocol. Towers that cannot see A are run too: their Δ-User must come out as 0. */
function score(folder: string, towers: Towers, clips: string[], seconds: number): string {
  const reference = linkCorpus(join(folder, 'reference'), clips);
  const span = ['--seconds', String(seconds)];
  const [matched, shuffled] = ['true', 'shuffled'].map((partner) =>
    Object.entries(towers).map(([name, model]) =>
      step(join(folder, `${partner}-partner`, name), (out) =>
        dyad(
          'animate',
          reference,
          '--model',
          model,
          '--partner',
          partner,
          ...span,
          '-o',
          out,
          '--force',
        ),
      ),
    ),
  );
  const mismatches = shuffled.flatMap((made) => ['--shuffled', made]);
  return dyad('eval', ...matched, reference, ...mismatches, ...span, '--format', 'markdown');
}
