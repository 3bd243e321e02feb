// A recorded conversation as tracks, which is all that training knows of it.
import { encodeCheckpoint, type HostTensors } from '@dyad/core-tensor';
import { encodeMotion, type Codec } from '@dyad/rvq-vae';
import { resampleMotion, type Motion } from '@dyad/smplx';
import { FRAME_RATE, type Speaker, type SpeechTower } from '@dyad/speech';
import { bodyTrack, faceTrack } from './body.js';
import { DYNAMISMS, isCurve, outputWidth, type FlowConfig } from './config.js';
import { armDynamism, dynamism, headAngles } from './dynamism.js';
import { Listener } from './hearing.js';
import {
  joinTracks,
  pickColumns,
  sampleCurve,
  trackOf,
  type Curve,
  type Track,
  type Tracks,
} from './tracks.js';

/** `words` and `voice` are for a speech tower that is told them. */
export interface Performer extends Speaker {
  motion: Motion;
  /** Mono, at 24 kHz. */
  audio: Float32Array;
  /** What motion does not show: `arousal`, `valence`, `brows`, `mouth`, `gazePitch`, `gazeYaw`. */
  curves?: Record<string, Curve | undefined>;
  /** 1 while a tracker saw the face and NaN while it did not, if the face has a mask of its own. */
  faceSeen?: Curve;
  /** For an adapter: the semantic gestures that this person makes, in seconds. */
  gestures?: readonly { name: string; start: number; end: number }[];
}

/** One person's side of a conversation. */
export interface FlowExample {
  frames: number;
  /** What the model generates, and its conditions. `gesture` is the body itself, and is not kept. */
  tracks: Record<string, Track>;
  /** Of its loss; 1 by default. A second stage of training sets it from a reward (4.2). */
  weight?: number;
}

export interface Tokenizers {
  /** `prosody` by default. */
  speech?: SpeechTower;
  /** For the condition `gestureCodes`. */
  codec?: Codec;
}

/** The tracks that one person's body and face give, to themselves and to their partner. */
export function movementTracks(own: Tracks, partner: Tracks, { face }: FlowConfig): Tracks {
  return {
    ...own,
    headRotation: own.face && face && pickColumns(own.face, face.headRotation, 3),
    partnerBody: partner.body,
    partnerFace: partner.face,
  };
}

/** The curves that a performer needs for this model's conditions. */
export function curveNames({ conditions }: FlowConfig): string[] {
  const isMeasured = (name: string): boolean =>
    DYNAMISMS.includes(name) && name !== 'head' && name !== 'arms';
  return Object.keys(conditions)
    .filter((name) => isCurve(name) || isMeasured(name))
    .flatMap(sourcesOf);
}

const sourcesOf = (name: string): string[] => (name === 'gaze' ? ['gazePitch', 'gazeYaw'] : [name]);

/** A motion's codes at its own frame rate. Each column has a band of the table. */
export async function codeTrack(codec: Codec, motion: Motion): Promise<Track> {
  const codes = await encodeMotion(codec, motion);
  const width = codec.config.parts.reduce((sum, { stages }) => sum + stages, 0);
  return trackOf(motion.frames, width, (frame, column) => {
    if (motion.valid?.[frame] === 0) return NaN;
    const step = Math.min(codes.length / width - 1, Math.floor((frame * FRAME_RATE) / motion.fps));
    return column * codec.config.codebookSize + codes[step * width + column];
  });
}

/** Both people's examples: A's, then B's. */
export async function prepareFlowExamples(
  { a, b }: Record<'a' | 'b', Performer>,
  config: FlowConfig,
  tokenizers: Tokenizers = {},
): Promise<FlowExample[]> {
  const people = [a, b].map((one) => ({ ...one, motion: resampleMotion(one.motion, config.fps) }));
  if (people[0].motion.frames !== people[1].motion.frames) {
    throw new Error("The two people's motions differ in length; cut them to the same stretch.");
  }
  const moves = people.map((one) => ({ body: bodyTrack(one.motion), face: seenFace(one) }));
  const widths = new Map<string, number>([
    ...config.generates.map((output) => [output, outputWidth(config, output)] as const),
    ...Object.entries(config.conditions).map(([name, { width }]) => [name, width] as const),
  ]);
  widths.delete('gesture');

  const examples: FlowExample[] = [];
  for (const [who, own] of people.entries()) {
    const known: Tracks = {
      ...movementTracks(moves[who], moves[1 - who], config),
      ...(await speechTracks(people[1 - who], own, config, tokenizers.speech)),
    };
    if (widths.has('gestureCodes') && tokenizers.codec) {
      known.gestureCodes = await codeTrack(tokenizers.codec, own.motion);
    }
    const tracks: Record<string, Track> = {};
    for (const [name, width] of widths) {
      const track = Object.hasOwn(known, name) ? known[name] : measure(name, own, config);
      if (track?.width !== width) {
        throw new Error(
          `The model needs ${width} "${name}" value${width > 1 ? 's' : ''} a frame, and ${'AB'[who]} has ${track?.width ?? 'none'}; add them to the corpus, or change the configuration.`,
        );
      }
      tracks[name] = track;
    }
    examples.push({ frames: own.motion.frames, tracks });
  }
  return examples;
}

function seenFace({ motion, faceSeen = 1 }: Performer): Track | undefined {
  const face = faceTrack(motion);
  if (!face) return undefined;
  const seen = sampleCurve(faceSeen, { start: 0, frames: face.frames, fps: motion.fps }).values;
  return { ...face, values: face.values.map((x, i) => x * seen[Math.floor(i / face.width)]) };
}

/** A movement with no speech, for training to splice into its crops. */
export function gestureExample(motion: Motion, { fps }: FlowConfig): FlowExample {
  const body = bodyTrack(resampleMotion(motion, fps));
  return { frames: body.frames, tracks: { body } };
}

async function speechTracks(
  partner: Performer,
  own: Performer,
  config: FlowConfig,
  tower?: SpeechTower,
): Promise<Tracks> {
  const listener = new Listener([config], tower, own);
  await listener.hearAll(partner.audio, own.audio);
  const span = { start: 0, frames: own.motion.frames, fps: config.fps };
  const [hearings] = listener.hearings;
  return Object.fromEntries([...hearings].map(([name, hearing]) => [name, hearing.track(span)]));
}

/** The dynamisms. Any other name is a curve of the recording's, as it stands. */
function measure(
  name: string,
  { motion, curves = {} }: Performer,
  config: FlowConfig,
): Track | undefined {
  if (name === 'head') return dynamism(headAngles(motion), config);
  if (name === 'arms') return armDynamism(motion, config);
  const sources = sourcesOf(name).map((key) => curves[key]);
  if (!sources.every((curve) => curve !== undefined)) return undefined;
  const span = { start: 0, frames: motion.frames, fps: config.fps };
  const signal = joinTracks(sources.map((curve) => sampleCurve(curve, span)));
  if (name === 'arousal' || name === 'valence') checkEmotion(name, signal);
  return DYNAMISMS.includes(name) ? dynamism(signal, config) : signal;
}

/** On another scale, such as 1 to 9, every frame would fall into the top bucket. */
export function checkEmotion(name: string, { values }: Track): void {
  const stray = values.find((value) => Math.abs(value) > 1);
  if (stray)
    throw new Error(`The ${name} reaches ${stray.toFixed(2)}; scale it to lie from -1 to 1.`);
}

/** The shard that both trainers read: track `name` of example i is the tensor `i.name`. */
export function encodeFlowExamples(examples: readonly FlowExample[], source: string): Uint8Array {
  const tensors: HostTensors = {};
  examples.forEach(({ tracks }, i) => {
    for (const [name, { frames, width, values }] of Object.entries(tracks)) {
      tensors[`${i}.${name}`] = { shape: [frames, width], data: values };
    }
  });
  return encodeCheckpoint({ kind: 'flow examples', config: {}, data: source, tensors });
}
