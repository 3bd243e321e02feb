// Synthetic conversations: two agents, each of which is the other's partner.
import { encodeWav, SAMPLE_RATE } from '@dyad/audio';
import { Random } from '@dyad/core-tensor';
import { CODEC_FPS, FRAMES_PER_STEP } from '@dyad/rvq-vae';
import {
  createMotion,
  fitMotion,
  pasteMotion,
  resampleMotion,
  writeNpz,
  type Motion,
} from '@dyad/smplx';
import { FRAME_RATE, FRAME_SAMPLES, type SpeechTower, type TimedWord } from '@dyad/speech';
import type { Sampling } from './sampling.js';
import type { DyaPlex } from './model.js';
import { MotionStream } from './stream.js';

const PEOPLE = ['a', 'b'] as const;
type Both<Value> = Record<(typeof PEOPLE)[number], Value>;

/** An hour of both voices and bodies takes 1.2 GB. */
const MOST_SECONDS = 3600;

/** What one agent did in 80 ms: 1,920 samples, two frames at 25 fps, and a piece of text or none. */
export interface Utterance {
  audio: Float32Array;
  motion: Motion;
  text: string;
}

/** One agent's side of a whole conversation. */
export interface Talker extends Utterance {
  words: TimedWord[];
}

export interface ConverseOptions extends Sampling {
  seconds: number;
  /** Of the result; 30 by default. */
  fps?: number;
  /** Keeps people on their spot even if the codec could walk them about. */
  pinned?: boolean;
  /** Aborting it rejects at the next step. */
  signal?: AbortSignal;
  /** Called after each 80 ms, with the seconds done. */
  onStep?(step: Both<Utterance>, seconds: number): void;
}

/** Lets two towers that speak talk to each other. Each hears and sees the other one step late. */
export async function converse(
  model: DyaPlex,
  towers: Both<SpeechTower>,
  options: ConverseOptions,
): Promise<Both<Talker>> {
  const { seconds, seed = 0, fps = 30, temperature, topK, pinned } = options;
  if (!(seconds > 0 && seconds <= MOST_SECONDS))
    throw new Error(
      `A conversation lasts more than 0 and at most ${MOST_SECONDS} \`seconds\`, not ${seconds}.`,
    );
  if (!(fps > 0 && fps < Infinity)) throw new Error(`\`fps\` must be above 0, not ${fps}.`);
  const mute = PEOPLE.find((who) => !towers[who].speaks);
  if (mute) {
    throw new Error(
      `${mute.toUpperCase()}'s "${towers[mute].name}" tower only listens; give each agent a tower that speaks.`,
    );
  }

  const samples = Math.max(1, Math.round(seconds * SAMPLE_RATE));
  const steps = Math.ceil(samples / FRAME_SAMPLES);
  const sides = { a: new Side(steps), b: new Side(steps) };
  const streams: MotionStream[] = [];
  try {
    // With one seed, two agents of one role would say the same words at the same time for ever.
    const random = new Random(seed);
    for (const who of PEOPLE) {
      const own = { speech: towers[who], seed: random.integer(2 ** 31) };
      streams.push(new MotionStream(model, { mode: 'agent', temperature, topK, pinned, ...own }));
    }
    let last: Partial<Both<Utterance>> = {};
    for (let step = 0; step < steps; step++) {
      options.signal?.throwIfAborted();
      const now = { a: await answer(streams[0], last.b), b: await answer(streams[1], last.a) };
      for (const who of PEOPLE) sides[who].add(now[who]);
      options.onStep?.(now, Math.min(seconds, (step + 1) / FRAME_RATE));
      last = now;
    }
  } finally {
    for (const stream of streams) stream.dispose();
  }
  return { a: sides.a.finish(samples, fps), b: sides.b.finish(samples, fps) };
}

/** The files of a conversation folder, by name. */
export function conversationFiles(conversation: Both<Talker>): Record<string, Uint8Array> {
  return Object.fromEntries(
    PEOPLE.flatMap((who) => {
      const { audio, motion, words } = conversation[who];
      const lines = words.map(({ word, start, end }) => `${start}\t${end}\t${word}\n`);
      return [
        [`${who}.wav`, encodeWav([audio])],
        [`${who}.npz`, writeNpz(motion)],
        [`${who}.tsv`, new TextEncoder().encode(lines.join(''))],
      ];
    }),
  );
}

/** To its own stream every agent is B. */
async function answer(stream: MotionStream, partner?: Utterance): Promise<Utterance> {
  const a = partner?.audio ?? new Float32Array(FRAME_SAMPLES);
  const { reply, b: motion, text = '' } = await stream.step({ a, partner: partner?.motion });
  if (reply?.length === FRAME_SAMPLES) return { audio: reply, motion, text };
  throw new Error(
    `A tower that speaks must give a \`reply\` of ${FRAME_SAMPLES} samples at every step.`,
  );
}

/** Collects one agent's utterances. */
class Side {
  private readonly audio: Float32Array;
  private readonly motion: Motion;
  private readonly pieces: string[] = [];

  constructor(steps: number) {
    this.audio = new Float32Array(steps * FRAME_SAMPLES);
    this.motion = createMotion(steps * FRAMES_PER_STEP, CODEC_FPS);
  }

  add({ audio, motion, text }: Utterance): void {
    const step = this.pieces.push(text) - 1;
    this.audio.set(audio, step * FRAME_SAMPLES);
    pasteMotion(this.motion, motion, step * FRAMES_PER_STEP);
  }

  finish(samples: number, fps: number): Talker {
    const seconds = samples / SAMPLE_RATE;
    return {
      audio: this.audio.subarray(0, samples),
      motion: fitMotion(resampleMotion(this.motion, fps), Math.max(1, Math.round(seconds * fps))),
      text: this.pieces.join('').trim(),
      words: wordsOf(this.pieces, seconds),
    };
  }
}

/** A word lasts from its first piece to its last. Text leads sound, so the voice may go on longer. */
function wordsOf(pieces: readonly string[], seconds: number): TimedWord[] {
  const words: TimedWord[] = [];
  let open: TimedWord | undefined;
  pieces.forEach((piece, step) => {
    for (const character of piece) {
      if (/\s/.test(character)) {
        open = undefined;
        continue;
      }
      if (!open) words.push((open = { word: '', start: step / FRAME_RATE, end: 0 }));
      open.word += character;
      open.end = Math.min(seconds, (step + 1) / FRAME_RATE);
    }
  });
  return words;
}
