import {
  readPositions,
  readVoice,
  type ClipFiles,
  type Matches,
  type MotionFileOptions,
} from '@dyad/dataset/node';
import { Evaluation, type BeatPreset, type EvaluationClip, type Frames } from '@dyad/metrics';
import type { RestJoints } from '@dyad/smplx';
import { describeError } from '../errors.js';
import { noteMapUse, printNote } from '../motion-files.js';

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

/** `generated` holds each system's clip, and then each one's shuffled clip if there are any. */
export type Job = Matches['clips'][number] & { stranger?: ClipFiles };

export interface Shard {
  jobs: Job[];
  /** Of the systems. */
  names: string[];
  scoring: Scoring;
  reading: Reading;
}

/** Longer tracks are read this far past the shortest: enough for the evaluation to see the gap. */
const SPARE_SECONDS = 2;

/** Reads and scores one clip at a time. */
export async function scoreShard(
  shard: Shard,
  onClip?: (done: number) => void,
): Promise<Evaluation> {
  const { jobs, scoring, reading } = shard;
  const body = reading.body
    ? `the mean body of ${reading.body.name}`
    : "dyad's rest pose on SMPL-X's joints";
  const skeleton = `${body}, the same for everyone: betas are ignored`;
  const evaluation = new Evaluation({ ...scoring, skeleton });
  const axes = new Set<string | undefined>();
  for (const [index, job] of jobs.entries()) {
    const clip = await readClip(job, shard, (up) => axes.add(up));
    // A file that shows no axis is left as it is, which is wrong beside others that were turned.
    if (axes.has(undefined) && (axes.has('z') || axes.has('-y'))) {
      throw new Error(
        'Some .npz files are not Y up, and others show no up axis; say which it is with --up y, z or -y.',
      );
    }
    try {
      evaluation.add(clip);
    } catch (error) {
      throw new Error(`${job.name}: ${describeError(error)}`, { cause: error });
    }
    onClip?.(index + 1);
  }
  return evaluation;
}

async function readClip(
  { name, reference, generated, stranger }: Job,
  { names, scoring: { fps, seconds = Infinity }, reading: { body, ...files } }: Shard,
  onUpAxis: MotionFileOptions['onUpAxis'],
): Promise<EvaluationClip> {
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
  return {
    name,
    systems: names.map((system, i) => ({
      name: system,
      motion: made[i],
      shuffled: made.at(names.length + i),
    })),
    reference: await read(reference.agent),
    partner: reference.partner === undefined ? undefined : await read(reference.partner),
    audio: reference.audio === undefined ? undefined : await readVoice(reference.audio, limit),
    stranger: stranger && (await read(stranger.agent)),
  };
}
