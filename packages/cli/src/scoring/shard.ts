import { SAMPLE_RATE } from '@dyad/audio';
import { positionsOf, readPositions, readVoice, type MotionFileOptions } from '@dyad/dataset/node';
import { Evaluation, type BeatPreset, type EvaluationClip, type Frames } from '@dyad/metrics';
import type { Motion, RestJoints } from '@dyad/smplx';
import { describeError } from '../errors.js';
import { mapUse, noted, noteMapUse, printNote } from '../motion-files.js';
import {
  openPairs,
  readStranger,
  strangersOf,
  usePair,
  type Dropped,
  type LeftOut,
} from '../pairs.js';
import type { Job, PublishedCorpus } from './jobs.js';

export interface Scoring {
  seconds?: number;
  fps: number;
  beats: BeatPreset;
  resamples: number;
  seed: number;
}

/** How files become joints. It is plain data, to be sent to other threads. */
export interface Reading extends Pick<MotionFileOptions, 'up' | 'map'> {
  /** A body model's skeleton, in place of dyad's. */
  body?: { name: string; rest: RestJoints };
}

export interface Shard {
  jobs: Job[];
  corpus?: PublishedCorpus;
  /** Of the systems. */
  names: string[];
  scoring: Scoring;
  reading: Reading;
}

export interface Scored {
  evaluation: Evaluation;
  /** Pairs of a published corpus that fail its filters, by name. */
  dropped: LeftOut[];
  /** What each .npz showed as its up axis. */
  axes: Set<string | undefined>;
}

/** What a thread or a rank hands in. It is plain data. */
export type Part = Omit<Scored, 'evaluation'> & {
  evaluation: Uint8Array;
  usedMap: boolean;
  notes?: string[];
};

export const toPart = (scored: Scored): Part => ({
  ...scored,
  evaluation: scored.evaluation.serialise(),
  usedMap: mapUse.isUsed,
  notes: [...noted],
});

/** Adds a part to `total`, or begins one with it. */
export function addPart(total: Scored | undefined, { usedMap, notes, ...part }: Part): Scored {
  if (usedMap) noteMapUse();
  notes?.forEach(printNote);
  const evaluation = Evaluation.deserialise(part.evaluation);
  if (!total) return { ...part, evaluation };
  const axes = new Set([...total.axes, ...part.axes]);
  refuseMixedAxes(axes);
  const dropped = [...total.dropped, ...part.dropped].sort((x, y) => (x.name < y.name ? -1 : 1));
  return { evaluation: total.evaluation.merge(evaluation), dropped, axes };
}

/** A file that shows no axis is left as it is, which is wrong beside others that were turned. */
function refuseMixedAxes(axes: Scored['axes']): void {
  if (axes.has(undefined) && (axes.has('z') || axes.has('-y'))) {
    throw new Error(
      'Some .npz files are not Y up, and others show no up axis; say which it is with --up y, z or -y.',
    );
  }
}

/** Longer tracks are read this far past the shortest: enough for the evaluation to see the gap. */
const SPARE_SECONDS = 2;

/** Reads and scores one clip at a time. */
export async function scoreShard(shard: Shard, onClip?: (done: number) => void): Promise<Scored> {
  const { jobs, scoring, reading } = shard;
  const body = reading.body
    ? `the mean body of ${reading.body.name}`
    : "dyad's rest pose on SMPL-X's joints";
  const skeleton = `${body}, the same for everyone: betas are ignored`;
  const scored: Scored = {
    evaluation: new Evaluation({ ...scoring, skeleton }),
    dropped: [],
    axes: new Set(),
  };
  const readPair = shard.corpus && (await pairReader(shard.corpus, shard));
  for (const [index, job] of jobs.entries()) {
    const clip = await readClip(job, shard, (up) => scored.axes.add(up), readPair);
    refuseMixedAxes(scored.axes);
    try {
      if ('dropped' in clip) scored.dropped.push({ name: job.name, reason: clip.dropped });
      else scored.evaluation.add(clip);
    } catch (error) {
      throw new Error(`${job.name}: ${describeError(error)}`, { cause: error });
    }
    onClip?.(index + 1);
  }
  return scored;
}

type Real = Omit<EvaluationClip, 'name' | 'systems'>;
type PairReader = (name: string, seconds: number) => Promise<Real | Dropped>;

async function readClip(
  { name, reference, generated, stranger }: Job,
  { names, scoring: { fps, seconds = Infinity }, reading: { body, ...files } }: Shard,
  onUpAxis: MotionFileOptions['onUpAxis'],
  readPair?: PairReader,
): Promise<EvaluationClip | Dropped> {
  let limit = seconds;
  const read = async (path: string): Promise<Frames> => {
    const positions = await readPositions(path, {
      ...files,
      fps,
      seconds: limit,
      rest: body?.rest,
      onMapUsed: noteMapUse,
      onNote: printNote,
      onUpAxis,
    });
    limit = Math.min(limit, positions.shape[0] / fps + SPARE_SECONDS);
    return positions;
  };
  const made: Frames[] = [];
  for (const { agent } of generated) made.push(await read(agent));
  const systems = names.map((system, i) => ({
    name: system,
    motion: made[i],
    shuffled: made.at(names.length + i),
  }));
  if (!reference) {
    const real = await (readPair as PairReader)(name, limit);
    return 'dropped' in real ? real : { name, systems, ...real };
  }
  return {
    name,
    systems,
    reference: await read(reference.agent),
    partner: reference.partner === undefined ? undefined : await read(reference.partner),
    audio: reference.audio === undefined ? undefined : await readVoice(reference.audio, limit),
    stranger: stranger && (await read(stranger.agent)),
  };
}

/** A pair cannot be sent to another thread, so each opens the corpus for itself. */
async function pairReader(
  { path, filters, smoothing, names }: PublishedCorpus,
  { scoring: { fps, seed }, reading: { body, ...files } }: Shard,
): Promise<PairReader> {
  const scored = new Set(names);
  const pairs = (await openPairs(path, filters)).pairs.filter(({ name }) => scored.has(name));
  const byName = new Map(pairs.map((pair) => [pair.name, pair]));
  const strangers = pairs.length > 1 ? strangersOf(pairs, seed) : new Map();
  const processing = { files: { ...files, onMapUsed: noteMapUse, onNote: printNote }, smoothing };

  return async (name, seconds) => {
    const pair = byName.get(name);
    if (!pair) throw new Error(`${path}: ${name} has gone; score a corpus that stays as it is.`);
    const place = (motion: Motion): Frames =>
      positionsOf(motion, { fps, seconds, rest: body?.rest });
    const real = await usePair(pair, processing, ({ a, b }) => ({
      reference: place(b.motion),
      partner: pair.a && place(a.motion),
      audio: {
        samples: b.audio.slice(0, Math.ceil(seconds * SAMPLE_RATE)),
        sampleRate: SAMPLE_RATE,
      },
    }));
    if ('dropped' in real) return real;
    const stranger = await readStranger(pair, 'b', strangers, processing);
    return { ...real, stranger: stranger && place(stranger) };
  };
}
