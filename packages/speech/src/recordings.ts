// Whole recordings through a tower that listens, as training and animating take them.
import { concat, VoiceActivityStream } from '@dyad/audio';
import type { ListeningTower } from './personaplex/options.js';
import { FRAME_RATE, type SpeechFrame, type SpeechOptions, type SpeechTower } from './tower.js';
import { inSteps, type ChunkedVoices, type Voices } from './voices.js';

/** What a recording's B says and sounds like, for a tower that is told so. */
export type Speaker = Pick<SpeechOptions, 'words' | 'voice'>;

/** DyaPlex D.1 prompts with about ten seconds. Under two tell little of a voice. */
const SAMPLE_STEPS = { least: 2 * FRAME_RATE, most: 10 * FRAME_RATE };

/** The frames of `runTower` one by one, in the tower's quickest way, holding none that has passed. */
export async function* listenTo(
  tower: SpeechTower | ListeningTower,
  voices: Voices | ChunkedVoices,
  speaker: Speaker = {},
): AsyncGenerator<SpeechFrame, void> {
  expectListener(tower);
  const { words, voice } = speaker;
  if ('extract' in tower) return yield* tower.extract(voices, { words, voice });
  const stream = tower.open({ words, voice });
  try {
    for await (const { a, b } of inSteps(voices)) yield await stream.step(a, b);
  } finally {
    stream.dispose?.();
  }
}

export function expectListener({ speaks }: SpeechTower): void {
  if (speaks)
    throw new Error("A tower that speaks would ignore B's recording; give the one that listens.");
}

/**
 * Up to ten seconds in which B speaks and A does not, as a voice prompt; nothing if there are under two.
 * They are the recording's last, so that the prompt gives away none of its opening, which is what is scored.
 */
export async function voiceSample(
  voices: Voices | ChunkedVoices,
): Promise<Float32Array | undefined> {
  const activity = new VoiceActivityStream();
  const steps: Float32Array[] = [];
  for await (const { a, b } of inSteps(voices)) {
    if (activity.push(a, b).every((hop) => hop.b.active && !hop.a.active)) steps.push(b.slice());
    if (steps.length > SAMPLE_STEPS.most) steps.shift();
  }
  return steps.length < SAMPLE_STEPS.least ? undefined : concat(steps);
}

/** The conversation from the other side. A tower is not symmetric: it takes the agent as B. */
export function swapVoices(voices: Voices | ChunkedVoices): Voices | ChunkedVoices {
  if (!('samples' in voices)) return { a: voices.b, b: voices.a };
  return {
    samples: voices.samples,
    async *[Symbol.asyncIterator]() {
      for await (const { a, b } of voices) yield { a: b, b: a };
    },
  };
}
