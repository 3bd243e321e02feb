// Shards for a flow model.
import { readFile } from 'node:fs/promises';
import type { Device } from '@dyad/core-tensor';
import type { Person } from '@dyad/dataset';
import { codecId, type MotionFileOptions, type Recording, type States } from '@dyad/dataset/node';
import {
  curveNames,
  encodeFlowExamples,
  prepareFlowExamples,
  type Curve,
  type FlowConfig,
  type FlowExample,
  type Performer,
} from '@dyad/flow-dit';
import {
  annotated,
  introduced,
  isStates,
  readFlowConfig,
  readGestures,
  type FlowConfigOptions,
} from '../flow/config.js';
import type { EarlierTower } from '../speech/speech.js';
import { GESTURE_CODEC_FILE, GESTURES_FILE, type ShardMaker } from './maker.js';

/** The array and the column in which Seamless has each curve. */
const SEAMLESS_CURVES: Record<string, [key: string, column: number] | undefined> = {
  arousal: ['movement:emotion_arousal', 0],
  valence: ['movement:emotion_valence', 0],
  gazePitch: ['movement:gaze_encodings', 0],
  gazeYaw: ['movement:gaze_encodings', 1],
};
const FACE_MASK = 'movement:is_valid';

export async function flowMaker(
  options: FlowConfigOptions,
  files: MotionFileOptions,
  device: Device,
  earlier?: EarlierTower,
): Promise<ShardMaker> {
  const { config, codec, speech } = await readFlowConfig(options, device, earlier);
  const gestures = await readGestures(options.gestures, config, files);
  const codecFile = options.codec === undefined ? undefined : await readFile(options.codec);
  const { generates, conditions, fps, face, speechTower, dynamism } = config;
  const specs = Object.entries(conditions);
  return {
    config,
    speech,
    // The network's sizes do not change a shard, so one folder serves them all.
    settings: {
      generates,
      conditions: Object.fromEntries(specs.map(([name, { width }]) => [name, width])),
      fps,
      face,
      speechTower,
      speechWeights: speech.weights,
      dynamism,
      codec: codecFile && codecId(codecFile),
    },
    files: {
      [GESTURES_FILE]: gestures.length > 0 ? encodeFlowExamples(gestures, 'gestures') : undefined,
      [GESTURE_CODEC_FILE]: codecFile,
    },
    buckets: Object.fromEntries(
      specs.flatMap(([name, spec]) =>
        spec.kind === 'levels' && !spec.thresholds ? [[name, spec.buckets]] : [],
      ),
    ),
    async shardOf(conversation, pair) {
      const people = pair.folder
        ? await annotated(conversation, pair.folder, config)
        : {
            a: await withCurves(conversation.a, pair.a, config),
            b: await withCurves(conversation.b, pair.b, config),
          };
      const examples = await prepareFlowExamples(
        await introduced(people, speech.name, (who) => pair[who]?.transcript()),
        config,
        { codec, speech: await speech.load() },
      );
      const [plain, states] = speech.weights ? takeStates(examples) : [examples];
      return {
        bytes: encodeFlowExamples(plain, conversation.name),
        states,
        frames: examples[0].frames,
        tracks: examples.flatMap(({ tracks }) =>
          Object.entries(tracks).map(([name, track]) => ({ name, ...track })),
        ),
      };
    },
  };
}

/** The examples without a speech model's states, and those under their names in a shard. */
function takeStates(examples: FlowExample[]): [FlowExample[], Record<string, States>] {
  const states: Record<string, States> = {};
  const plain = examples.map((example, who) => {
    const tracks = Object.entries(example.tracks);
    for (const [name, { frames, width, values }] of tracks.filter(([name]) => isStates(name)))
      states[`${who}.${name}`] = { shape: [frames, width], values: [values] };
    return { ...example, tracks: Object.fromEntries(tracks.filter(([name]) => !isStates(name))) };
  });
  return [plain, states];
}

/** Seamless's own estimates of emotion and gaze. They and the face are unknown wherever it lost the face. */
async function withCurves(
  person: Person,
  recording: Recording | undefined,
  config: FlowConfig,
): Promise<Performer> {
  const wanted = curveNames(config).flatMap((name) => {
    const place = SEAMLESS_CURVES[name];
    return place ? [{ name, key: place[0], column: place[1] }] : [];
  });
  const usesFace = person.motion.face && (config.face || 'partnerFace' in config.conditions);
  if (!recording || (wanted.length === 0 && !usesFace)) return person;
  const arrays = await recording.features([FACE_MASK, ...wanted.map(({ key }) => key)]);
  // The rows are at this recording's rate, which the pair's may not be.
  const { fps, frames } = await recording.motion({ bodyOnly: true });
  const whileSeen = (valueAt: (row: number) => number): Curve =>
    Array.from({ length: frames }, (_, row) => [
      row / fps,
      arrays[FACE_MASK]?.values[row] === 0 ? NaN : valueAt(row),
    ]);
  const curves: Performer['curves'] = {};
  for (const { name, key, column } of wanted.filter(({ key }) => key in arrays)) {
    const { shape, values } = arrays[key];
    const width = values.length / shape[0];
    curves[name] = whileSeen((row) => values[row * width + column]);
  }
  return { ...person, curves, faceSeen: whileSeen(() => 1) };
}
