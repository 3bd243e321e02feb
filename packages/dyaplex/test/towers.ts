// Tiny speech models, and untrained motion models that read them.
import {
  createDevice,
  decodeSafetensors,
  encodeCheckpoint,
  encodeSafetensors,
  Initializer,
} from '@dyad/core-tensor';
import { DyaPlex } from '@dyad/dyaplex';
import { filesOf, PersonaPlex } from '@dyad/speech';
import { tinyPersonaPlexFiles } from '@dyad/testing/personaplex';
import { tinyModel } from './tiny.js';

/** Random weights hiss, which moves no mouth. A bias where the decoder runs at 200 Hz adds a pitch. */
function voiced(files) {
  const name = Object.keys(files).find((name) => name.startsWith('tokenizer-'));
  const { tensors } = decodeSafetensors(files[name]);
  const { data } = tensors['decoder.model.2.convtr.convtr.bias'];
  data.set(data.map((x) => 5000 * x));
  return { ...files, [name]: encodeSafetensors(tensors) };
}

export const SPEECH_FILES = voiced(tinyPersonaPlexFiles());

export const loadSpeech = (device, precision = 'f32', files = SPEECH_FILES) =>
  PersonaPlex.load(device, filesOf(files), { precision });

export async function modelFor(device, { name, width }, more = {}) {
  const tiny = tinyModel(device);
  const tower = {
    ...tiny.config.tower,
    blocks: 2,
    speechWindow: 1,
    speechTower: name,
    speechWidth: width,
    ...more,
  };
  const model = new DyaPlex(new Initializer(device, 1), { codec: tiny.codec.config, tower });
  model.codec.loadState(await tiny.codec.saveState());
  // A new tower is all but deaf, which would leave the tests nothing to see.
  const { blocks, head } = model.tower;
  for (const { weight } of [head, ...blocks.map(({ speech }) => speech.output)])
    weight.write((await weight.read()).map((x) => 10 * x));
  tiny.dispose();
  return model;
}

export async function checkpointFor(tower, more?) {
  const model = await modelFor(await createDevice({ kind: 'wasm' }), tower, more);
  const tensors = await model.saveState();
  return encodeCheckpoint({ kind: 'dyaplex', config: model.config, data: 'untrained', tensors });
}
