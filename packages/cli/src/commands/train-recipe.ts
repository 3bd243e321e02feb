import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { rankFrom } from '@dyad/dataset';
import { formatResults, type Results } from '@dyad/metrics';
import { Command } from 'commander';
import { describeError, readAs, readJson } from '../errors.js';
import { jsonOption } from '../options.js';
import { stampOfPair } from '../pairs.js';
import { digestOf } from '../parts.js';
import { parseRecipe, type Recipe } from '../recipe/config.js';
import { commandLine, optionsOf, runCommand, runTwin } from '../recipe/execute.js';
import { MODEL_FILE, REPORT_FILE, RESULTS_FILE, stagesOf, type Stage } from '../recipe/stages.js';
import { findTestSet } from '../recipe/test-set.js';
import { filesOf, replaceFile } from '../training/files.js';

interface Options {
  launcher: string[];
  dryRun?: boolean;
  force?: boolean;
  json?: boolean;
}

/** For each output that is whole, a digest of what it was made from. It also marks the folder as a recipe's. */
const DONE_FILE = 'done.json';
const TABLE_FILE = 'table.md';

export function recipeCommand(): Command {
  return new Command('recipe')
    .description(
      "prepare a corpus, train the codec and the tower, and score them as in DyaPlex's Table 2",
    )
    .argument('<json>', 'such as { "preset": "consumer", "corpus": "seamless", "out": "run" }')
    .option('--dry-run', 'check the recipe and print its commands, without running them')
    .option(
      '--launcher <command>',
      'what starts the PyTorch trainer, such as "torchrun --nproc-per-node 8"',
      parseLauncher,
      ['python'],
    )
    .option('--force', "delete an earlier run's checkpoints, and train again from the start")
    .addOption(jsonOption().conflicts('dryRun'))
    .action(run);
}

/** The stages run in the recipe's folder, but a program's path starts from where it was typed. */
function parseLauncher(text: string): string[] {
  const [program, ...options] = text.trim().split(/\s+/);
  return [basename(program) === program ? program : resolve(program), ...options];
}

async function run(file: string, options: Options): Promise<void> {
  if (rankFrom(process.env).worldSize > 1)
    throw new Error('A recipe is one process; start it once, and give torchrun as its --launcher.');
  const recipe = await readJson(file, parseRecipe);
  // A recipe's paths start from its own folder, wherever it is run from.
  process.chdir(dirname(file));
  const { stages, testStamp } = await plan(recipe, options).catch((error: unknown) => {
    throw new Error(`${file}: ${describeError(error)}`, { cause: error });
  });
  if (options.dryRun)
    return console.log(stages.map((stage) => commandLine(stage, options.launcher)).join('\n'));

  const at = (name: string): string => join(recipe.out, name);
  const done = await claim(recipe.out, options);
  const saveDone = (): void => replaceFile(at(DONE_FILE), JSON.stringify(Object.fromEntries(done)));
  saveDone();
  if (options.force) removeTraining(stages);
  replaceFile(at(MODEL_FILE), `${JSON.stringify(recipe.model, null, 2)}\n`);

  for (const [index, stage] of stages.entries()) {
    const { section, output } = stage;
    const stamp = stampOf(stage, recipe, testStamp);
    const isDone = stamp !== undefined && done.get(output) === stamp && existsSync(output);
    console.error(
      `[${index + 1}/${stages.length}] ${isDone ? `${output} is up to date.` : commandLine(stage, options.launcher)}`,
    );
    if (isDone) continue;
    if (done.delete(output)) saveDone();
    if (stage.isTwin) await runTwin(stage, options.launcher);
    else
      await runCommand(
        stage,
        section === 'eval' ? (json) => replaceFile(output, json) : console.error,
      );
    if (stamp === undefined) continue;
    done.set(output, stamp);
    saveDone();
  }

  const results = await readResults(at(RESULTS_FILE));
  replaceFile(at(TABLE_FILE), `${formatResults(results, 'markdown')}\n`);
  console.log(formatResults(results, options.json ? 'json' : 'table'));
  console.error(
    `${resolve(recipe.out)} holds the checkpoints, ${TABLE_FILE}, ${RESULTS_FILE} and ${REPORT_FILE}.`,
  );
}

/** Finds every mistake that can be found before the first stage, as the last may be days away. */
async function plan(
  recipe: Recipe,
  { force }: Options,
): Promise<{ stages: Stage[]; testStamp: string }> {
  const own = stagesOf(recipe, {}).filter(({ isTwin }) => !isTwin);
  const parsed = Object.fromEntries(own.map((stage) => [stage.section, optionsOf(stage)]));
  const pairs = await findTestSet(recipe, parsed.prepare, parsed.animate);
  const splits = new Set(pairs.flatMap(({ split }) => split ?? []));
  return {
    stages: stagesOf(recipe, { split: [...splits].join() || undefined, force }),
    testStamp: digestOf(JSON.stringify(pairs.map((pair) => [pair.name, stampOfPair(pair)]))),
  };
}

/** The stages replace what they made before, so the folder has to be a recipe's own. */
async function claim(out: string, { force }: Options): Promise<Map<string, unknown>> {
  if (force) return new Map();
  const path = join(out, DONE_FILE);
  if (existsSync(path)) return readJson(path, (json) => new Map(Object.entries(json ?? {})));
  if (!existsSync(out) || readdirSync(out).every((name) => name.startsWith(DONE_FILE)))
    return new Map();
  throw new Error(`${out} holds files that no recipe made; choose another "out", or pass --force.`);
}

/** All at once, so that a forced run that is killed resumes like any other. */
function removeTraining(stages: Stage[]): void {
  for (const { output } of stages.filter(
    ({ section }) => section === 'codec' || section === 'tower',
  )) {
    for (const path of [
      ...Object.values(filesOf(output)),
      output.replace(/safetensors$/, 'state.pt'),
    ])
      rmSync(path, { force: true });
  }
}

function stampOf(
  { args, models, section }: Stage,
  recipe: Recipe,
  testStamp: string,
): string | undefined {
  if (!models) return undefined;
  const weights = models.map((model) => digestOf(readFileSync(model)));
  return digestOf(JSON.stringify([args, weights, testStamp, section === 'eval' && recipe.animate]));
}

/** JSON has null where a score is undefined. */
function readResults(path: string): Promise<Results> {
  const revive = (key: string, value: unknown): unknown =>
    key === 'value' ? (value ?? undefined) : value;
  return readAs(path, (bytes) => JSON.parse(new TextDecoder().decode(bytes), revive) as Results);
}
