// Shards for the codec and the tower.
import type { Device } from '@dyad/core-tensor';
import type { Person } from '@dyad/dataset';
import { codecId, stretchesOf, type Shard, type ShardPlan } from '@dyad/dataset/node';
import {
  encodeExample,
  encodeTokens,
  layersHeard,
  prepareExample,
  prepareMotion,
  speechStates,
  type DyaPlexConfig,
} from '@dyad/dyaplex';
import { Codec, featureWidth, FRAMES_PER_STEP, type Features } from '@dyad/rvq-vae';
import { readAs } from '../errors.js';
import { hearing, speakerOf, type Speech } from '../speech/speech.js';
import type { ShardMaker } from './maker.js';

export function dyaplexMaker(sizes: DyaPlexConfig, speech: Speech): ShardMaker {
  const config = hearing(sizes, speech);
  const width = featureWidth(config.codec);
  const stepSize = FRAMES_PER_STEP * width;
  const faceWidth = config.codec.parts.find(({ face }) => face)?.face;
  // A published corpus has a face model of its own. Without its values the face's slots are fixed.
  const fitted = ({ motion, audio }: Person): Person => ({
    audio,
    motion: motion.face?.width === faceWidth ? motion : { ...motion, face: undefined },
  });
  return {
    config,
    speech,
    // The models' sizes change no shard but by the layers that are heard, so one folder serves many.
    settings: {
      features: width,
      speechTower: speech.name,
      speechWeights: speech.weights,
      speechLayers: speech.weights && layersHeard(config.tower, speech),
    },
    async shardOf({ name, a, b }, pair) {
      const people = pair.folder ? { a, b } : { a: fitted(a), b: fitted(b) };
      const tower = await speech.load();
      const voices = { a: a.audio, b: b.audio };
      const speaker = await speakerOf(tower.name, voices, 'b', () => pair.b.transcript());
      // A speech model's states are too many to hold, and go to the shard as they come.
      const example = speech.weights
        ? prepareMotion(people, config)
        : await prepareExample(people, config, tower);
      const stretches = example.motion.map(({ valid }) => stretchesOf(valid));
      const tracks = example.motion.flatMap(({ values }, who) =>
        stretches[who].map(([start, end]) => ({
          name: 'motion',
          width,
          values: values.subarray(start * stepSize, end * stepSize),
        })),
      );
      return {
        bytes: encodeExample(example, config, name),
        states: speech.weights && {
          speech: speechStates(people, example.frames, config, tower, speaker),
        },
        frames: example.frames,
        stretches,
        tracks,
      };
    },
  };
}

export function readTokeniser(
  path: string,
  config: DyaPlexConfig,
  device: Device,
): Promise<ShardPlan['tokeniser']> {
  return readAs(path, (bytes) => {
    const codec = Codec.load(device, bytes);
    if (featureWidth(codec.config) !== featureWidth(config.codec)) {
      throw new Error(
        'The codec has other features than this configuration; pass the --preset or --config that it was trained with.',
      );
    }
    return {
      id: codecId(bytes),
      encode: (shard: Shard) => encodeTokens(motionOf(shard), codec, shard.name),
    };
  });
}

function motionOf(shard: Shard): Features[] {
  return [0, 1].map((who) => ({
    steps: shard.frames,
    values: shard.floats('motion', 0, FRAMES_PER_STEP * shard.frames, who),
    valid: Uint8Array.from(shard.ints('valid', who, 1)),
  }));
}
