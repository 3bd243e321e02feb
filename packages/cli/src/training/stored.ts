// A prepared folder's shards as the trainers take them: on disk, and read a crop at a time.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { decodeCheckpoint } from '@dyad/core-tensor';
import type { Split } from '@dyad/dataset';
import type { Prepared, Shard } from '@dyad/dataset/node';
import { tokenise, type StoredPassage } from '@dyad/dyaplex';
import type { FlowConfig, FlowExample, StoredExample } from '@dyad/flow-dit';
import { FRAMES_PER_STEP, type Codec, type StoredFeatures } from '@dyad/rvq-vae';
import { readAs } from '../errors.js';
import { printNote } from '../motion-files.js';
import { withProgress } from '../progress.js';

const PEOPLE = [0, 1];

const eachPerson = <Item>(
  { training, heldOut }: Split<Shard>,
  make: (shard: Shard, person: number, side: keyof Split<Shard>) => Item,
): Split<Item> => ({
  training: training.flatMap((shard) => PEOPLE.map((who) => make(shard, who, 'training'))),
  heldOut: heldOut.flatMap((shard) => PEOPLE.map((who) => make(shard, who, 'heldOut'))),
});

export function storedFeatures(prepared: Prepared): Split<StoredFeatures> {
  return eachPerson(prepared, (shard, person) => ({
    stretches: shard.stretches?.[person] ?? [],
    read: (start, steps) =>
      shard.floats('motion', FRAMES_PER_STEP * start, FRAMES_PER_STEP * steps, person),
  }));
}

/** `file` is the codec's, by which its cached tokens are found. */
export async function storedPassages(
  prepared: Prepared,
  codec: Codec,
  file: Uint8Array,
): Promise<Split<StoredPassage>> {
  const tokens = await prepared.tokens(file);
  if (!tokens) {
    printNote(
      `${prepared.folder} has no tokens of this codec, so they are made now and held in memory. dyad data prepare --codec caches them.`,
    );
  }
  const passages: Split<StoredPassage> = { training: [], heldOut: [] };
  await withProgress(
    'Opening',
    prepared.training.length + prepared.heldOut.length,
    async (update) => {
      for (const side of ['training', 'heldOut'] as const) {
        for (const [i, shard] of prepared[side].entries()) {
          const codes = tokens?.[side][i] ?? (await tokeniseShard(shard, codec));
          passages[side].push({
            frames: shard.frames,
            slice: (start, frames) => ({
              frames,
              codes: codes.ints('codes', start, frames),
              speech: shard.floats('speech', start, frames),
              talking: shard.ints('talking', start, frames),
            }),
          });
          update(passages.training.length + passages.heldOut.length);
        }
      }
    },
  );
  return passages;
}

/** Stands in for a shard of cached tokens. */
async function tokeniseShard(shard: Shard, codec: Codec): Promise<Pick<Shard, 'ints'>> {
  const { frames } = shard;
  const motion = PEOPLE.map((person) => ({
    steps: frames,
    values: shard.floats('motion', 0, undefined, person),
    valid: Uint8Array.from(shard.ints('valid', person, 1)),
  }));
  const silence = { speech: new Float32Array(), talking: new Int32Array() };
  const { codes } = await tokenise({ frames, motion, ...silence }, codec);
  const width = codes.length / frames;
  return {
    ints: (_, start = 0, rows = frames) => codes.slice(start * width, (start + rows) * width),
  };
}

export function storedExamples(
  prepared: Prepared,
  weights: Map<string, number>,
): Split<StoredExample> {
  return eachPerson(prepared, (shard, person, side) => ({
    frames: shard.frames,
    weight: side === 'training' ? weights.get(shard.name) : undefined,
    cut(name, start, frames) {
      const values = shard.floats(`${person}.${name}`, start, frames);
      return { frames, width: values.length / frames, values };
    },
  }));
}

/** Levels take the quantiles that were found as the corpus was prepared, so that none is read whole. */
export function withStoredThresholds(config: FlowConfig, { statistics }: Prepared): FlowConfig {
  const conditions = Object.entries(config.conditions).map(([name, spec]) => {
    if (spec.kind !== 'levels' || spec.thresholds || !(name in statistics))
      return [name, spec] as const;
    const { thresholds } = statistics[name];
    const fits = thresholds?.every(({ length }) => length === spec.buckets - 1);
    return [name, fits ? { ...spec, thresholds } : spec] as const;
  });
  return { ...config, conditions: Object.fromEntries(conditions) };
}

export async function storedGestures({ folder }: Prepared): Promise<FlowExample[]> {
  const path = join(folder, 'gestures.safetensors');
  if (!existsSync(path)) return [];
  const { tensors } = await readAs(path, (bytes) => decodeCheckpoint(bytes, 'flow examples'));
  return Object.keys(tensors).map((_, clip) => {
    const { shape, data } = tensors[`${clip}.body`];
    const [frames, width] = shape;
    return { frames, tracks: { body: { frames, width, values: data as Float32Array } } };
  });
}
