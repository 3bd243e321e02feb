// A recipe as the commands that one would type.
import { join } from 'node:path';
import type { Recipe } from './config.js';
import type { Flags } from './presets.js';

export interface Stage {
  /** The recipe's section that holds its options. */
  section: 'prepare' | 'codec' | 'tower' | 'animate' | 'eval';
  /** The twin's arguments, or else `dyad`'s. */
  isTwin?: boolean;
  args: string[];
  output: string;
  /** For a command that cannot tell by itself whether it is done: the checkpoints behind its output. */
  models?: string[];
}

export const MODEL_FILE = 'model.json';
export const RESULTS_FILE = 'results.json';
export const REPORT_FILE = 'report.html';

const kebab = (name: string): string =>
  name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** Options that choose the files, or what becomes of them. */
const RESERVED =
  /^(out|model|config|preset|codec|without|partner|shuffled|report|format|json|resume|force|help|speechTower)$/;

function argsOf(...layers: Flags[]): string[] {
  const flags = new Map(
    layers.flatMap(Object.entries).map(([name, value]) => [kebab(name), value]),
  );
  return [...flags].flatMap(([name, value]) => {
    if (value === undefined || value === false) return [];
    return value === true ? [`--${name}`] : [`--${name}`, String(value)];
  });
}

/** `split` is the test corpus's, if it has any. */
export function stagesOf(
  recipe: Recipe,
  { split, force }: { split?: string; force?: boolean },
): Stage[] {
  const { corpus, test = corpus, read, seed, device, seconds } = recipe;
  for (const section of ['read', 'prepare', 'codec', 'tower', 'animate', 'eval'] as const) {
    const taken = Object.keys(recipe[section]).find((name) => RESERVED.test(name));
    if (taken) throw new Error(`The recipe sets "${taken}" itself; remove it from "${section}".`);
  }
  const at = (...names: string[]): string => join(recipe.out, ...names);
  const [prepared, config, codec] = [at('prepared'), at(MODEL_FILE), at('codec.safetensors')];
  const systems = [undefined, ...recipe.ablations].map((without) => {
    const name = without ? `without-${without}` : 'full';
    return {
      without,
      model: at(`${name}.safetensors`),
      true: at('generated', name),
      shuffled: at('shuffled', name),
    };
  });

  const speech = { speechWeights: recipe.speech.weights, speechPrecision: recipe.speech.precision };
  const prepare = (more: Flags = {}): Stage => ({
    section: 'prepare',
    args: [
      'data',
      'prepare',
      corpus,
      ...argsOf({ out: prepared, config, device }, speech, read, recipe.prepare, more, { force }),
    ],
    output: prepared,
  });
  const train = (section: 'codec' | 'tower', out: string, more: Flags = {}): Stage => {
    const isTwin = recipe.trainer === 'pytorch';
    const usual = { out, config, ...more, keep: 'best', seed, device: isTwin ? undefined : device };
    const args = [
      section === 'tower' ? 'dyaplex' : section,
      prepared,
      ...argsOf(usual, recipe[section], { resume: true }),
    ];
    return { section, isTwin, args: isTwin ? args : ['train', ...args], output: out };
  };
  const animate = (model: string, partner: string, out: string): Stage => ({
    section: 'animate',
    args: [
      'animate',
      test,
      ...argsOf(
        { out, model, partner, seconds, seed, device },
        speech,
        read,
        { split },
        recipe.animate,
        {
          force: true,
        },
      ),
    ],
    output: out,
    models: [model],
  });
  const evaluate: Stage = {
    section: 'eval',
    args: [
      'eval',
      ...systems.map((system) => system.true),
      test,
      ...systems.flatMap(({ shuffled }) => argsOf({ shuffled })),
      ...argsOf({ seconds, seed }, read, { split }, recipe.eval, {
        report: at(REPORT_FILE),
        json: true,
        force: true,
      }),
    ],
    output: at(RESULTS_FILE),
    models: systems.map(({ model }) => model),
  };
  return [
    prepare(),
    train('codec', codec),
    prepare({ codec }),
    ...systems.flatMap(({ without, model, ...folders }) => [
      train('tower', model, { codec, without }),
      ...Object.entries(folders).map(([partner, out]) => animate(model, partner, out)),
    ]),
    evaluate,
  ];
}
