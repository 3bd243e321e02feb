import { createDevice, encodeCheckpoint, Initializer } from '@dyad/core-tensor';
import { DyaPlex, type DyaPlexConfig } from '@dyad/dyaplex';
import { prosody } from '@dyad/speech';
import { seeded } from '@dyad/testing';
import { readFixture, under } from '@dyad/testing/twin';

export const SLOTS = 6;

export const fixture = (name) =>
  readFixture<DyaPlexConfig>(new URL(`fixtures/${name}.safetensors`, import.meta.url));

/** The twin's tower, over a codec of random weights and codes. */
export function tinyModel(device, name = 'paper-like') {
  const { config, tensors } = fixture(name);
  const model = new DyaPlex(new Initializer(device, 1), config);
  model.tower.loadState(under('initial.', tensors));
  const random = seeded(1);
  for (const { quantizer } of Object.values(model.codec.parts)) {
    const { codebooks } = quantizer;
    codebooks.write(Float32Array.from({ length: codebooks.size }, () => 0.6 * random() - 0.3));
  }
  return model;
}

/**
 * The checkpoint of a tiny, untrained model that hears through `prosody`, as a live agent's must.
 * It decodes by depth, since the other live tests run the starter, which is flat.
 */
export async function tinyListener() {
  const device = await createDevice({ kind: 'wasm' });
  const {
    codec,
    config: { tower },
  } = tinyModel(device, 'depth');
  const config = {
    codec: codec.config,
    tower: { ...tower, blocks: 1, speechTower: prosody.name, speechWidth: prosody.width },
  };
  const model = new DyaPlex(new Initializer(device, 1), config);
  model.codec.loadState(await codec.saveState());
  const tensors = await model.saveState();
  return encodeCheckpoint({ kind: 'dyaplex', config, data: 'untrained', tensors });
}

/** A speech tower of two layers whose states are the first ten samples of the mix. */
export const echoTower = {
  name: 'test',
  layers: 2,
  width: 5,
  open: () => ({
    step: (a, b) => ({
      states: [0, 5].map((at) => a.slice(at, at + 5).map((x, i) => x + b[at + i])),
    }),
  }),
};

export const noise = (length, seed) =>
  Float32Array.from({ length }, seeded(seed)).map((x) => 2 * x - 1);
