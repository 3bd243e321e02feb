// A codec and its towers, from `dyad train` or from the PyTorch twin.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { TowerConfig } from '@dyad/dyaplex';
import { configOf, type Stages } from './plan.js';
import { dyad, execute, step } from './steps.js';

export interface Training {
  folder: string;
  stages: Stages;
  corpus: string;
  /** For the trainer's own reports. Nothing that is scored may be in it. */
  heldOut: string;
  /** Where the data came from, for the checkpoints. */
  data: string;
  /** An interpreter that has the twin. Without one, the command trains. */
  python?: string;
}

const CHECKPOINT = 'model.safetensors';

export function trainCodec(training: Training): string {
  return train(training, 'codec', ['codec'], training.stages.codec.options);
}

/** Towers of one seed are shown the same crops in the same order. */
export function trainTower(
  training: Training,
  name: string,
  { codec, ablation, seed = 0 }: { codec: string; ablation: Partial<TowerConfig>; seed?: number },
): string {
  const args = ['dyaplex', '--codec', codec, ...(training.python ? ['--muon', '--bfloat16'] : [])];
  return train(training, name, args, { ...training.stages.tower.options, seed }, ablation);
}

function train(
  training: Training,
  name: string,
  [model, ...args]: string[],
  options: Record<string, number>,
  ablation?: Partial<TowerConfig>,
): string {
  const { folder, stages, corpus, heldOut, data, python } = training;
  const made = step(join(folder, 'models', name), (unfinished) => {
    const config = join(unfinished, 'config.json');
    writeFileSync(config, JSON.stringify(configOf(stages, ablation)));
    const shared = [
      ...args,
      ...['--config', config, '--data', data, '-o', join(unfinished, CHECKPOINT)],
      ...Object.entries(options).flatMap(([option, value]) => [`--${option}`, String(value)]),
      // The last weights, so that every tower has had the same steps.
      ...['--keep', 'last', '--resume'],
    ];
    if (!python) return void dyad('train', model, corpus, '--held-out', heldOut, ...shared);
    const prepared = step(join(folder, 'prepared'), (out) =>
      dyad('data', 'prepare', corpus, '--held-out', heldOut, '--config', config, '-o', out),
    );
    execute(python, '-m', 'dyad_twin.train', model, prepared, ...shared);
  });
  return join(made, CHECKPOINT);
}
