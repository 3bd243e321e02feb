import { basename, resolve } from 'node:path';
import { mixToMono, SAMPLE_RATE } from '@dyad/audio';
import { EmptyAudioError, readAudio } from '@dyad/audio/node';
import {
  BODY_JOINT_COUNT,
  jointPositions,
  type JointPositions,
  type Motion,
  resampleMotion,
  type RestJoints,
  sliceMotion,
} from '@dyad/smplx';
import { alignConversation, type Conversation, type Person } from '../conversation.js';
import { naming } from './errors.js';
import { findMembers } from './folders.js';
import { type MotionFileOptions, readMotionFile } from './motion-files.js';

export interface PositionOptions extends Pick<
  MotionFileOptions,
  'up' | 'map' | 'onMapUsed' | 'onNote' | 'onUpAxis'
> {
  fps: number;
  /** How much of the start to read; all by default. */
  seconds?: number;
  /** The skeleton to pose, such as a body model's; dyad's own by default. */
  rest?: RestJoints;
}

/** The start of a motion file as its 22 body joints, to be scored. */
export async function readPositions(
  path: string,
  { fps, seconds, rest, ...options }: PositionOptions,
): Promise<JointPositions> {
  return positionsOf(await readMotionFile(path, { ...options, bodyOnly: true }), {
    fps,
    seconds,
    rest,
  });
}

/** The start of a motion as its 22 body joints. */
export function positionsOf(
  whole: Motion,
  { fps, seconds = Infinity, rest }: Pick<PositionOptions, 'fps' | 'seconds' | 'rest'>,
): JointPositions {
  const start = (motion: Motion, frames: number): Motion =>
    frames < motion.frames ? sliceMotion(motion, 0, frames) : motion;
  // A frame to spare, for the last one to be blended with.
  const resampled = resampleMotion(start(whole, Math.ceil(seconds * whole.fps) + 1), fps);
  return jointPositions(start(resampled, Math.round(seconds * fps)), BODY_JOINT_COUNT, rest);
}

/** The start of a voice in mono, to be scored. An empty file, which corpora do hold, has no samples. */
export function readVoice(
  path: string,
  seconds?: number,
): Promise<{ samples: Float32Array; sampleRate: number }> {
  return naming(path, async () => {
    try {
      return {
        samples: mixToMono((await readAudio(path, seconds)).channels),
        sampleRate: SAMPLE_RATE,
      };
    } catch (error) {
      if (error instanceof EmptyAudioError)
        return { samples: new Float32Array(), sampleRate: SAMPLE_RATE };
      throw error;
    }
  });
}

async function readPerson(
  motion: string,
  audio: string,
  options?: MotionFileOptions,
): Promise<Person> {
  return {
    motion: await readMotionFile(motion, options),
    audio: await naming(audio, async () => mixToMono((await readAudio(audio)).channels)),
  };
}

/** Reads a conversation folder, named after it. Errors begin with the file or folder at fault. */
export async function readConversation(
  folder: string,
  options?: MotionFileOptions,
): Promise<Conversation> {
  const [motionA, motionB, audioA, audioB] = await findMembers(folder);
  const a = await readPerson(motionA, audioA, options);
  const b = await readPerson(motionB, audioB, options);
  return naming(folder, () => alignConversation({ name: basename(resolve(folder)), a, b }));
}
