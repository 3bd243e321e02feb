// What pieces and recomputation do to a training step's memory and time, for docs/performance.md.
// With `consumer`, it counts the memory of that recipe preset's steps instead.
import {
  createDevice,
  Initializer,
  Random,
  type Module,
  type TrainingOptions,
} from '@dyad/core-tensor';
import { DyaPlex, PRESETS, TokenLayout, trainDyaPlex, type DyaPlexConfig } from '@dyad/dyaplex';
import { FLOW_PRESETS, trainFlow, type StoredExample } from '@dyad/flow-dit';
import { Codec, featureWidth, FRAMES_PER_STEP, trainCodec } from '@dyad/rvq-vae';
import { RECIPE_PRESETS } from '../../packages/cli/src/recipe/presets.js';

type Trainer = (options: TrainingOptions) => Promise<Module>;
type Sizes = Pick<TrainingOptions, 'batch' | 'frames' | 'microBatch' | 'recompute'>;

const LENGTH = 1000;
const device = await createDevice({ kind: 'wasm', threads: 1 });
const random = new Random(0);
const noise = (length: number): Float32Array => Float32Array.from({ length }, () => random.next());
const twice = <Item>(item: Item): Record<'training' | 'heldOut', Item[]> => ({
  training: [item],
  heldOut: [item],
});

function codecTrainer({ codec }: DyaPlexConfig): Trainer {
  const read = (_: number, steps: number): Float32Array =>
    noise(FRAMES_PER_STEP * steps * featureWidth(codec));
  return (options) =>
    trainCodec(device, codec, twice({ stretches: [[0, LENGTH] as const], read }), options);
}

function towerTrainer(config: DyaPlexConfig): Trainer {
  const codec = new Codec(new Initializer(device, 0), config.codec);
  const passage = {
    frames: LENGTH,
    codes: new Int32Array(LENGTH * 2 * new TokenLayout(config).slots.length),
    speech: noise(LENGTH * config.tower.speechWidth),
    talking: new Int32Array(LENGTH * 2),
  };
  return (options) => trainDyaPlex(codec, config.tower, twice(passage), options);
}

function flowTrainer(): Trainer {
  const config = FLOW_PRESETS.starter;
  const example: StoredExample = {
    frames: LENGTH,
    cut(name, _, frames) {
      const { width } = config.conditions[name === 'body' ? 'gesture' : name];
      return { frames, width, values: noise(frames * width) };
    },
  };
  return (options) => trainFlow(device, config, twice(example), options);
}

/** The tensors' peak, and the processor time of each step after the first. */
async function measure(
  trainer: Trainer,
  sizes: Sizes,
  steps: number,
): Promise<{ megabytes: number; seconds: number }> {
  const { counters } = device;
  const before = (counters.peakBytes = counters.liveBytes);
  const times: number[] = [];
  const onStep = (): void => void times.push(process.cpuUsage().user / 1e6);
  const options = {
    steps,
    learningRate: 1e-4,
    seed: 0,
    data: '',
    reportEvery: steps,
    heldOutBatches: 1,
  };
  (await trainer({ ...sizes, ...options, onStep })).dispose();
  const spans = times.slice(1).map((time, i) => time - times[i]);
  return {
    megabytes: Math.round((counters.peakBytes - before) / 1e6),
    seconds: Math.min(...spans),
  };
}

if (process.argv[2] === 'consumer') {
  // What a step allocates does not depend on its values, so the kernels need not run.
  device.launch = () => {};
  device.read = async (tensors) => tensors.map(({ size }) => new Float32Array(size));
  const { model, codec, tower } = RECIPE_PRESETS.consumer;
  const frames = model.tower.motionWindow / new TokenLayout(model).stepLength + 10;
  const { tower: built } = new DyaPlex(new Initializer(device, 'blank'), model);
  console.log(
    'tower',
    Object.values(built.parameters()).reduce((sum, { size }) => sum + size, 0),
    'parameters',
  );
  console.log('codec', (await measure(codecTrainer(model), codec, 1)).megabytes, 'MB');
  // From the second piece on, further pieces take no more memory.
  const sizes = { ...tower, frames, batch: 2 * tower.microBatch };
  console.log('tower', (await measure(towerTrainer(model), sizes, 1)).megabytes, 'MB');
} else {
  const models: [string, Trainer, Sizes][] = [
    ['codec', codecTrainer(PRESETS.starter), { batch: 32, frames: 20 }],
    ['dyaplex', towerTrainer(PRESETS.starter), { batch: 8, frames: 24 }],
    ['flow', flowTrainer(), { batch: 16, frames: FLOW_PRESETS.starter.frames }],
  ];
  for (const [name, trainer, sizes] of models) {
    const [pieces, recompute] = [{ microBatch: sizes.batch / 4 }, { recompute: true }];
    const cells = [];
    let plain: number | undefined;
    for (const more of [{}, recompute, pieces, { ...pieces, ...recompute }]) {
      const { megabytes, seconds } = await measure(trainer, { ...sizes, ...more }, 4);
      cells.push(`${megabytes} MB, ×${(seconds / (plain ??= seconds)).toFixed(2)}`);
    }
    console.log(`| ${name} | ${cells.join(' | ')} |`);
  }
}
