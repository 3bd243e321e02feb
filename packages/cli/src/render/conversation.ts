import { concat, SAMPLE_RATE } from '@dyad/audio';
import { openVoices, type Voices } from '@dyad/audio/node';
import { FaceStream, type Faces } from '@dyad/avatar';
import { findMembers, readMotionFile } from '@dyad/dataset/node';
import { toBytes, type Camera } from '@dyad/gaussian-splat';
import { handMeanOf, readBody } from '../body-model.js';
import { readMotionOptions, refuseUnusedMap, type MotionFlags } from '../motion-files.js';
import { withProgress } from '../progress.js';
import { readCast } from './cast.js';
import type { Paint } from './painter.js';
import { writePng } from './png.js';
import { backgroundOf, MAX_SIDE, type Outcome, type RenderOptions, type Size } from './settings.js';
import { expectFfmpeg, writeVideo } from './video.js';
import { framePeople, readCamera } from './views.js';

const BACKDROP = [0.86, 0.87, 0.89];
const SIZES = { one: { width: 1280, height: 720 }, several: { width: 800, height: 500 } };
const MOMENTS = 4;
const FPS = 30;
/** Recorders stop a little apart. A wider gap means that the tracks do not belong together. */
const MAX_GAP_SECONDS = 1;
/** The camera is aimed at the people's mean place over this many moments. */
const AIMING_MOMENTS = 16;

type Recording = Awaited<ReturnType<typeof openRecording>>;

/** Draws moments of a conversation, in reading order, to a PNG at `path`. */
export async function renderSheet(
  folder: string,
  path: string,
  paint: Paint,
  options: RenderOptions,
): Promise<Outcome> {
  const recording = await openRecording(folder, options);
  const times = options.times ?? spread(recording, options.moments ?? MOMENTS);
  const given = await readCamera(options);
  const tile = given ?? options.size ?? (times.length > 1 ? SIZES.several : SIZES.one);
  const columns = Math.ceil(Math.sqrt(times.length));
  const width = columns * tile.width;
  const height = Math.ceil(times.length / columns) * tile.height;
  if (Math.max(width, height) > MAX_SIDE) {
    throw new Error(
      `The sheet would be ${width} by ${height}, and a side may be ${MAX_SIDE}; ask for fewer moments or a smaller --size.`,
    );
  }
  const { draw, splats } = await film(recording, paint, given ?? tile, options);
  // The last row may have places to spare.
  const blank = toBytes({ colour: new Float32Array(4) }, backgroundOf(options, BACKDROP));
  const sheet = new Uint8ClampedArray(4 * width * height).map((_, i) => blank[i % 4]);
  await withProgress('Rendering', times.length, async (update) => {
    for (const [i, time] of times.entries()) {
      const rgba = await draw(time);
      const corner = Math.floor(i / columns) * tile.height * width + (i % columns) * tile.width;
      for (let y = 0; y < tile.height; y++) {
        const row = rgba.subarray(4 * y * tile.width, 4 * (y + 1) * tile.width);
        sheet.set(row, 4 * (corner + y * width));
      }
      update(i + 1);
    }
  });
  await writePng(path, sheet, { width, height });
  const summary = `the conversation at ${times.map((time) => time.toFixed(1)).join(', ')} s`;
  return { summary, width, height, splats, times };
}

/** Draws a conversation, with its sound, to an MP4 at `path`. */
export async function renderVideo(
  folder: string,
  path: string,
  paint: Paint,
  options: RenderOptions,
): Promise<Outcome> {
  expectFfmpeg();
  const given = await readCamera(options);
  const { width, height } = given ?? options.size ?? SIZES.one;
  if (width % 2 || height % 2) {
    throw new Error(
      `Players need a video with even sides, not ${width} by ${height}; pass --size ${width + (width % 2)}x${height + (height % 2)}.`,
    );
  }
  const recording = await openRecording(folder, options);
  const { start, end, sounds } = recording;
  const { fps = FPS } = options;
  const frames = Math.max(1, Math.round((end - start) * fps));
  const { draw, splats } = await film(recording, paint, given ?? { width, height }, options);
  await withProgress('Rendering', frames, (update) =>
    writeVideo(path, { width, height, fps, frames, start, sounds }, (frame) => {
      update(frame);
      return draw(start + frame / fps);
    }),
  );
  const summary = `${(frames / fps).toFixed(1)} s of the conversation`;
  return { summary, width, height, splats, frames, fps };
}

/** A folder's motions and voices, the span of them that the options choose, and any body model. */
async function openRecording(folder: string, options: RenderOptions) {
  const { start = 0, seconds, times, bodyModel, ...flags } = options;
  const [motionA, motionB, ...sounds] = await findMembers(folder);
  const body = bodyModel === undefined ? undefined : (await readBody(bodyModel)).body;
  const reading = {
    ...(await readMotionOptions(flags as MotionFlags)),
    handMean: body && handMeanOf(body.model),
  };
  const motions = {
    a: await readMotionFile(motionA, reading),
    b: await readMotionFile(motionB, reading),
  };
  const voices = await openVoices(sounds);
  const lengths = [
    ...Object.values(motions).map(({ frames, fps }) => frames / fps),
    voices.duration,
  ];
  const duration = Math.min(...lengths);
  if (Math.max(...lengths) - duration > MAX_GAP_SECONDS) {
    const [a, b, sound] = lengths.map((length) => length.toFixed(1));
    throw new Error(
      `${folder}: The motions last ${a} and ${b} s and the sound ${sound} s; give tracks of one conversation.`,
    );
  }
  const late = times
    ? times.find((time) => time > duration)
    : start >= duration
      ? start
      : undefined;
  if (late !== undefined) {
    throw new Error(
      `${folder}: The conversation lasts ${duration.toFixed(2)} s; give a time before that, not ${late}.`,
    );
  }
  const span = times
    ? { start: Math.min(...times), end: Math.max(...times) }
    : { start, end: Math.min(duration, start + (seconds ?? Infinity)) };
  return { motions, body, map: reading.map, voices, sounds, ...span };
}

/** The middles of `count` equal parts of a span. */
const spread = ({ start, end }: Recording, count: number): number[] =>
  Array.from({ length: count }, (_, i) => start + ((i + 0.5) * (end - start)) / count);

/** Makes the two people. `view` is a camera, or only the size of one that is to frame them. */
async function film(
  recording: Recording,
  paint: Paint,
  view: Camera | Size,
  options: RenderOptions,
) {
  const faces = await listen(recording.voices, recording.end);
  const peopleAt = await readCast(recording, faces, options);
  refuseUnusedMap();
  let splats = 0;
  // A body model makes new clouds for each moment, so only the eyes are kept.
  const eyes = spread(recording, 'fx' in view ? 1 : AIMING_MOMENTS).map((seconds) => {
    const { a, b } = peopleAt(seconds);
    splats = a.cloud.count + b.cloud.count;
    return { a: a.eyes, b: b.eyes };
  });
  const camera = 'fx' in view ? view : framePeople(eyes, view, options);
  const draw = async (seconds: number): Promise<Uint8ClampedArray> => {
    const { a, b } = peopleAt(seconds);
    return toBytes(await paint([a, b], camera), backgroundOf(options, BACKDROP));
  };
  return { draw, splats };
}

/** The faces up to a little past `end`. The sound is never held whole. */
async function listen(voices: Voices, end: number): Promise<Faces> {
  const stream = new FaceStream();
  const pieces: Faces[] = [];
  let samples = 0;
  for await (const { a, b } of voices) {
    pieces.push(stream.push(a, b));
    samples += a.length;
    if (samples > (end + 1) * SAMPLE_RATE) break;
  }
  return { a: concat(pieces.map(({ a }) => a)), b: concat(pieces.map(({ b }) => b)) };
}
