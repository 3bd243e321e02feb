import { parseConfig } from '@dyad/rvq-vae';
import {
  createMotion,
  expectPartnerLength,
  fitMotion,
  pasteMotion,
  resampleMotion,
  sliceMotion,
  standInPlace,
  toOwnFrame,
  type Motion,
} from '@dyad/smplx';
import {
  FRAME_SAMPLES,
  inSteps,
  type ChunkedVoices,
  type Speaker,
  type SpeechTower,
  type Voices,
} from '@dyad/speech';
import { Actor } from './actor.js';
import { bodyTrack, faceTrack, poseBody } from './body.js';
import { checkCascade } from './cascade.js';
import { samplingSchema, type Sampling } from './config.js';
import { CONTROLS, cuesFor, type Direction } from './direction.js';
import { Hearing, Listener, secondsOf } from './hearing.js';
import type { FlowModel } from './model.js';
import { rowOf, sliceTrack, trackOf, type Span, type Track, type Tracks } from './tracks.js';

export interface FlowOptions extends Partial<Sampling> {
  a?: Direction;
  b?: Direction;
  /** A's real motion, at any frame rate, spot and heading. Only B is generated then. */
  partner?: Motion;
  /** 0 by default. */
  seed?: number;
  /** Of the result; 30 by default. */
  fps?: number;
  /** The tower that the models were trained with; `prosody` by default. */
  speech?: SpeechTower;
  /** Each person's words and voice, for a tower that is told them. */
  speakers?: { a?: Speaker; b?: Speaker };
  /** Called after each window with the seconds done. */
  onProgress?(seconds: number): void;
}

/** One model, or a cascade in the order in which it runs. */
export type FlowModels = FlowModel | readonly FlowModel[];

const SILENCE = new Float32Array(FRAME_SAMPLES);
const framesIn = (seconds: number, fps: number): number => Math.max(1, Math.round(seconds * fps));

/** A whole recording as two people's motion, which lasts as long as the audio. */
export async function animateFlow(
  models: FlowModels,
  voices: Voices | ChunkedVoices,
  options: FlowOptions = {},
): Promise<{ a: Motion; b: Motion }> {
  const { fps = 30, partner } = options;
  const frames = framesIn(secondsOf(voices), fps);
  const [a, b] = [createMotion(partner ? 0 : frames, fps), createMotion(frames, fps)];
  let frame = 0;
  for await (const piece of streamFlow(models, voices, options)) {
    if (piece.a) pasteMotion(a, piece.a, frame);
    pasteMotion(b, piece.b, frame);
    frame += piece.b.frames;
  }
  return { a: partner ? fitMotion(resampleMotion(toOwnFrame(partner), fps), frames) : a, b };
}

/** The same in successive pieces. It holds one window of audio and motion, however long the recording. */
export async function* streamFlow(
  cascade: FlowModels,
  voices: Voices | ChunkedVoices,
  options: FlowOptions = {},
): AsyncGenerator<{ a?: Motion; b: Motion }, void> {
  const models = [cascade].flat();
  const { fps = 30 } = options;
  checkOptions(options);
  checkCascade(models, options.partner);
  const { fps: ownFps, frames, overlap } = models[0].config;
  const seconds = secondsOf(voices);
  if (options.partner) expectPartnerLength(options.partner, seconds);
  const partner = options.partner && resampleMotion(toOwnFrame(options.partner), ownFps);
  const a = partner ? undefined : await cast(models, 0, options, seconds);
  const b = await cast(models, 1, options, seconds);

  const audio = inSteps(voices);
  const total = framesIn(seconds, fps);
  let [heard, done] = [0, 0];
  let previous: Tracks[] = [{}, {}];
  try {
    for (let start = 0; done < total; start += frames - overlap) {
      const span = { start, frames, fps: ownFps };
      for (; heard < Hearing.stepsFor(span); heard++) {
        const { value = { a: SILENCE, b: SILENCE } } = await audio.next();
        await a?.listener.hear(value.b, value.a);
        await b.listener.hear(value.a, value.b);
      }
      // A goes first and unseeing. B then answers what A did, if the model can see.
      const first = a ? await a.act(span, {}) : observe(partner, span);
      const windows = [first, await b.act(span, first)];

      const isLast = ((total - 1) * ownFps) / fps <= start + frames - 1;
      const end = isLast ? total : Math.ceil(((start + frames - overlap) * fps) / ownFps);
      const places = Array.from(
        { length: end - done },
        (_, i) => ((done + i) * ownFps) / fps - start,
      );
      const play = (who: number): Motion =>
        toMotion(windows[who], previous[who], overlap, places, fps);
      // A source that writes what it reads, or finds itself cut short, does so before the last piece.
      while (isLast && !(await audio.next()).done);
      yield { a: a && play(0), b: play(1) };
      [previous, done] = [windows, end];
      options.onProgress?.(Math.min(seconds, done / fps));
    }
  } finally {
    for (const actor of [a, b]) actor?.listener.dispose();
    await audio.return();
  }
}

function checkOptions(options: FlowOptions): void {
  const { fps } = options;
  if (fps !== undefined && !(fps > 0 && fps < Infinity))
    throw new Error(`The frame rate is ${fps}; give a positive number of frames a second.`);
  const stray = CONTROLS.find((control) => control in options);
  if (stray) throw new Error(`"${stray}" directs one person; give it under "a" or "b".`);
  const controls = Object.values(options.a ?? {}).flat();
  if (options.partner && controls.some((control) => control !== undefined)) {
    throw new Error("A's motion is given, so A cannot be directed; direct B alone.");
  }
}

async function cast(
  models: FlowModel[],
  person: number,
  options: FlowOptions,
  seconds: number,
): Promise<Actor> {
  const cues = await cuesFor(models, [options.a, options.b][person] ?? {}, seconds);
  const roles = models.map((model, i) => {
    const usual = model.config.sampling;
    const { steps = usual.steps, guidance = usual.guidance, solver = usual.solver } = options;
    const isGuidable =
      model.config.dropout > 0 &&
      Object.values(model.config.conditions).some(({ guided }) => guided);
    if (!isGuidable && (options.guidance ?? 1) !== 1) {
      throw new Error('The model was not trained for guidance; leave it out.');
    }
    return {
      model,
      cues: cues[i],
      sampling: parseConfig(samplingSchema, { steps, guidance: isGuidable ? guidance : 1, solver }),
    };
  });
  const speaker = options.speakers?.[person === 0 ? 'a' : 'b'];
  const configs = models.map(({ config }) => config);
  return new Actor(
    roles,
    options.seed ?? 0,
    person,
    new Listener(configs, options.speech, speaker),
  );
}

function observe(partner: Motion | undefined, { start, frames }: Span): Tracks {
  if (!partner) return {};
  const seen = sliceMotion(partner, start, start + frames);
  const [body, face] = [bodyTrack(seen), faceTrack(seen)].map(
    (track) => track && sliceTrack(track, 0, frames),
  );
  return { body, face };
}

/** A window's features at these fractional frames, as a person on two feet. */
function toMotion(
  window: Tracks,
  previous: Tracks,
  overlap: number,
  places: number[],
  fps: number,
): Motion {
  const motion = createMotion(places.length, fps);
  const [body, face] = ['body', 'face'].map((name) => {
    const [track, earlier] = [window[name], previous[name]];
    return (
      track && interpolate(track, earlier && rowOf(earlier, earlier.frames - overlap - 1), places)
    );
  });
  if (face) motion.face = { width: face.width, values: face.values };
  if (body) poseBody(motion, body);
  standInPlace(motion);
  return motion;
}

/** Catmull-Rom, where straight lines would put a jolt at each frame. `before` is frame -1. */
function interpolate(track: Track, before: Float32Array | undefined, places: number[]): Track {
  const row = (frame: number): Float32Array =>
    frame < 0 ? (before ?? rowOf(track, 0)) : rowOf(track, Math.min(frame, track.frames - 1));
  const around = places.map((place) => [-1, 0, 1, 2].map((i) => row(Math.floor(place) + i)));
  return trackOf(places.length, track.width, (i, c) => {
    const [t, rows] = [places[i] - Math.floor(places[i]), around[i]];
    const [p, q, r, s] = [rows[0][c], rows[1][c], rows[2][c], rows[3][c]];
    return q + (t * (r - p + t * (2 * p - 5 * q + 4 * r - s + t * (3 * (q - r) + s - p)))) / 2;
  });
}
