import { SAMPLE_RATE } from '@dyad/audio';
import { type Motion, resampleMotion, sliceMotion } from '@dyad/smplx';

export interface Person {
  motion: Motion;
  /** Mono, at 24 kHz. */
  audio: Float32Array;
}

/** Two people over the same stretch of time, at one frame rate. A is the partner, B the agent. */
export interface Conversation {
  name: string;
  a: Person;
  b: Person;
}

/** Recorders stop a little apart. A wider gap means that the tracks do not belong together. */
export const MAX_GAP_SECONDS = 1;

/**
 * Cuts all four tracks, which start together, to the whole frames that they share. Motions at
 * different rates come out at the higher. The result may share memory with the input.
 */
export function alignConversation({ name, a, b }: Conversation): Conversation {
  const tracks = Object.entries({ A: a, B: b })
    .flatMap(([who, { motion, audio }]) => [
      { label: `${who}'s motion`, seconds: motion.frames / motion.fps },
      { label: `${who}'s audio`, seconds: audio.length / SAMPLE_RATE },
    ])
    .sort((x, y) => x.seconds - y.seconds);
  const [shortest, longest] = [tracks[0], tracks[3]];
  if (longest.seconds - shortest.seconds > MAX_GAP_SECONDS) {
    throw new Error(
      `${longest.label} lasts ${longest.seconds.toFixed(2)} s but ${shortest.label} ${shortest.seconds.toFixed(2)} s; cut them to the same stretch of time, or check the frame rate.`,
    );
  }

  const fps = Math.max(a.motion.fps, b.motion.fps);
  // Audio that was cut to a whole frame may have been rounded down by a sample.
  const frames = Math.floor((shortest.seconds + 1 / SAMPLE_RATE) * fps);
  if (frames === 0)
    throw new Error(`${shortest.label} is shorter than one frame; give a longer recording.`);
  const samples = Math.min(
    Math.round((frames / fps) * SAMPLE_RATE),
    a.audio.length,
    b.audio.length,
  );
  const trim = (person: Person): Person => {
    const motion = person.motion.fps === fps ? person.motion : resampleMotion(person.motion, fps);
    return {
      motion: motion.frames === frames ? motion : sliceMotion(motion, 0, frames),
      audio: person.audio.subarray(0, samples),
    };
  };
  return { name, a: trim(a), b: trim(b) };
}
