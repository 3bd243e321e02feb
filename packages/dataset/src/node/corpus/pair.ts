// Lines up the tracks of two recordings, and decides whether they can be used.
import { SAMPLE_RATE } from '@dyad/audio';
import { createMotion, type Motion, sliceMotion } from '@dyad/smplx';
import {
  alignConversation,
  type Conversation,
  MAX_GAP_SECONDS,
  type Person,
} from '../../conversation.js';
import { aspectFault } from '../../processing.js';
import { RecordingError, warning } from './problems.js';
import { isSilence, type StoredRecording } from './recording.js';
import type { Pair, PairFacts, PairMetadata, ReadOptions } from './types.js';

/** DyaPlex's threshold, in appendix C.1. */
const MIN_VALID_FRAMES = 8;

interface Side {
  id: string;
  motion: Motion;
  /** Of the sound. */
  seconds: number;
  isSilent: boolean;
}

type Details = PairMetadata & Pick<Pair, 'folder' | 'prompt'>;

/** `details` become the pair's own properties. */
export const createPair = (
  name: string,
  a: StoredRecording | undefined,
  b: StoredRecording,
  details: Details,
): Pair => Object.assign(new StoredPair(name, a, b), details);

class StoredPair implements Pair {
  folder?: string;

  constructor(
    readonly name: string,
    readonly a: StoredRecording | undefined,
    readonly b: StoredRecording,
  ) {}

  private get recordings(): StoredRecording[] {
    return this.a ? [this.a, this.b] : [this.b];
  }

  async read(options: ReadOptions = {}): Promise<Conversation> {
    const sides: (Side & Person)[] = [];
    for (const recording of this.recordings) {
      const [motion, audio] = [await recording.motion(options), await recording.audio()];
      expectSound(recording, audio.length);
      const sound = { seconds: audio.length / SAMPLE_RATE, isSilent: isSilence(audio) };
      sides.push({ id: recording.id, motion, audio, ...sound });
    }
    const seconds = this.overlap(sides, options);
    const [b, a = absentPartner(b)] = sides.map((side) => cut(side, seconds)).reverse();
    return alignConversation({ name: this.name, a, b });
  }

  async check(options: ReadOptions = {}): Promise<PairFacts> {
    const sides: Side[] = [];
    const failures: unknown[] = [];
    for (const recording of this.recordings) {
      const { id } = recording;
      for (const reason of await recording.oddities()) options.onWarning?.(warning(id, reason));
      try {
        const side = { id, motion: await recording.motion(options), ...(await recording.listen()) };
        expectSound(recording, side.seconds);
        const video = await recording.video();
        const fault = video && aspectFault(video);
        if (fault) throw new RecordingError(id, fault);
        sides.push(side);
      } catch (failure) {
        failures.push(failure);
      }
    }
    if (failures.length === 1) throw failures[0];
    if (failures.length > 1) throw new AggregateError(failures, (failures[0] as Error).message);
    const seconds = this.overlap(sides, options);
    const shares = sides.map(({ motion }) => validIn(motion, seconds) / framesIn(motion, seconds));
    return {
      seconds,
      frameRates: sides.map(({ motion }) => motion.fps),
      validShare: shares.reduce((sum, share) => sum + share) / shares.length,
    };
  }

  /** The seconds that all tracks share. They start together, so that is the shortest. */
  private overlap(sides: Side[], { onWarning }: ReadOptions): number {
    const tracks = sides
      .flatMap(({ id, motion, seconds }) => [
        { label: `The motion of ${id}`, seconds: motion.frames / motion.fps },
        { label: `The audio of ${id}`, seconds },
      ])
      .sort((x, y) => x.seconds - y.seconds);
    const [shortest, longest] = [tracks[0], tracks[tracks.length - 1]];
    const { seconds } = shortest;
    if (sides.some(({ motion }) => seconds * motion.fps < 0.999))
      throw new RecordingError(this.name, `${shortest.label} is shorter than one frame.`);

    for (const { id, motion, isSilent } of sides) {
      const valid = validIn(motion, seconds);
      if (valid < Math.min(MIN_VALID_FRAMES, framesIn(motion, seconds))) {
        const reason = `The motion has ${valid} valid frames, fewer than ${MIN_VALID_FRAMES}.`;
        // In someone's own folder, a person may be masked on purpose.
        if (!this.folder) throw new RecordingError(id, reason);
        onWarning?.(warning(id, reason));
      }
      if (isSilent) onWarning?.(warning(id, 'The audio is silent from start to end.'));
    }
    if (longest.seconds - seconds > MAX_GAP_SECONDS) {
      const gap = `${longest.label} lasts ${longest.seconds.toFixed(2)} s but ${shortest.label.replace('The', 'the')} ${seconds.toFixed(2)} s`;
      // A data set's tracks are known to belong together. Those in someone's own folder may not.
      if (this.folder) {
        throw new RecordingError(
          this.name,
          `${gap}; cut them to the same stretch of time, or check the frame rate.`,
          { place: this.folder },
        );
      }
      onWarning?.(warning(this.name, `${gap}; only the overlap is used.`));
    }
    return seconds;
  }
}

function expectSound({ id, files: { audio } }: StoredRecording, length: number): void {
  if (length > 0) return;
  throw new RecordingError(id, 'The audio file is empty: it has no samples.', {
    place: audio.place,
  });
}

const framesIn = ({ frames, fps }: Motion, seconds: number): number =>
  Math.min(frames, Math.round(seconds * fps));

function validIn(motion: Motion, seconds: number): number {
  const frames = framesIn(motion, seconds);
  return motion.valid?.subarray(0, frames).filter(Boolean).length ?? frames;
}

/** Leaves a little over, so that the exact end is `alignConversation`'s to find. */
function cut({ motion, audio }: Person, seconds: number): Person {
  const end = seconds + MAX_GAP_SECONDS / 2;
  const frames = Math.ceil(end * motion.fps);
  return {
    motion: frames < motion.frames ? sliceMotion(motion, 0, frames) : motion,
    audio: audio.subarray(0, Math.ceil(end * SAMPLE_RATE)),
  };
}

function absentPartner({ motion: { frames, fps }, audio }: Person): Person {
  return {
    motion: { ...createMotion(frames, fps), valid: new Uint8Array(frames) },
    audio: new Float32Array(audio.length),
  };
}
