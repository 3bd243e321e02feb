// PersonaPlex's hybrid system prompt: B's voice, a gap, B's role as text, and a gap.
import type { PersonaPlexConfig } from './config.js';
import type { SavedVoice } from './options.js';
import { CODEBOOKS, DELAYS, PAD, STREAMS } from './streams.js';

/** All that comes before a conversation's first frame. */
export interface Prompt {
  /** [frames, width]: inputs that are already embedded, which come first. */
  embeddings: Float32Array;
  /** [17]: a frame before `frames`, of which only the delayed streams count. */
  waiting: Int32Array;
  /** [frames, 17] */
  frames: Int32Array;
}

/** Mimi's codes for silence, and for the tone of 440 Hz that A's streams hold during a prompt. */
const SILENCE = [948, 243, 1178, 546, 1736, 1030, 1978, 2008];
const SINE = [430, 1268, 381, 1611, 1095, 1495, 56, 472];
const GAP_FRAMES = 6;

const startOf = ({ textTokens, codebookSize }: PersonaPlexConfig): number[] =>
  DELAYS.map((_, stream) => (stream ? codebookSize : textTokens));

function promptOf(
  waiting: ArrayLike<number>,
  frames: number[][],
  embeddings?: Float32Array,
): Prompt {
  return {
    embeddings: embeddings ?? new Float32Array(),
    waiting: Int32Array.from(waiting),
    frames: Int32Array.from(frames.flat()),
  };
}

/** The start tokens alone, as Moshi begins. */
export const emptyPrompt = (config: PersonaPlexConfig): Prompt =>
  promptOf(startOf(config), [startOf(config)]);

/** `role` is text tokens, and `voice` a saved one or a clip's codes [frames, 8]. */
export function hybridPrompt(
  config: PersonaPlexConfig,
  role: number[],
  voice: SavedVoice | Int32Array = new Int32Array(),
): Prompt {
  const gap = Array<number>(GAP_FRAMES).fill(PAD);
  const silent = [...gap, ...role, ...gap].map((text) => [text, ...SILENCE, ...SINE]);
  if (!(voice instanceof Int32Array)) {
    const { embeddings, frames } = voice;
    return promptOf(
      frames.subarray(0, STREAMS),
      [[...frames.subarray(STREAMS)], ...silent],
      embeddings,
    );
  }
  const spoken = Array.from({ length: voice.length / CODEBOOKS }, (_, frame) => {
    return [PAD, ...voice.subarray(frame * CODEBOOKS, (frame + 1) * CODEBOOKS), ...SINE];
  });
  // PersonaPlex puts the start tokens in place of the first frame, so its saved voices lack it too.
  return promptOf(startOf(config), [...spoken, ...silent].with(0, startOf(config)));
}

/** The role between its tags. The closing one has no slash. */
export function tagged(role: string): string {
  const text = role.trim();
  const hasTags = text.startsWith('<system>') && text.endsWith('<system>');
  return hasTags || !text ? text : `<system> ${text} <system>`;
}
