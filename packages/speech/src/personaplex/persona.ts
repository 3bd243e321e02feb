// From the role and the voice that a user gives to a prompt.
import { assertFinite, SAMPLE_RATE } from '@dyad/audio';
import { loudness } from './loudness.js';
import type { PromptOptions, SavedVoice } from './options.js';
import type { PersonaPlex } from './personaplex.js';
import { emptyPrompt, hybridPrompt, tagged, type Prompt } from './prompt.js';
import { STREAMS } from './streams.js';

const DEFAULT_ROLE = 'You enjoy having a good conversation.';
const DEFAULT_VOICE = 'NATF2';
const VOICE_LUFS = -24;
// Either takes about half of the published model's window.
const MAX_CLIP_SECONDS = 120;
const MAX_ROLE_LENGTH = 6000;

/**
 * Checks the options at once, and gives a function that makes one conversation's prompt. That may
 * be given a clip in place of the voice, and also checks it before it returns.
 */
export function prompter(
  model: PersonaPlex,
  { role, voice }: PromptOptions,
): (clip?: Float32Array) => Promise<Prompt> {
  const { config, mimi, tokenizer, voices } = model;
  if (model.name === 'moshi' && role === undefined && voice === undefined)
    return async () => emptyPrompt(config);

  role ??= DEFAULT_ROLE;
  if (role.length > MAX_ROLE_LENGTH)
    throw new Error(`The role has ${role.length} characters; keep it to ${MAX_ROLE_LENGTH}.`);
  const text = tokenizer.encode(tagged(role));
  voice ??= voices.get(DEFAULT_VOICE);
  const own = voice === undefined ? undefined : checked(model, voice);

  async function promptWith(voice?: Float32Array | SavedVoice): Promise<Prompt> {
    const codes = voice instanceof Float32Array ? (await mimi.encode([voice]))[0] : voice;
    return hybridPrompt(config, text, codes);
  }
  return (clip) => promptWith(clip ? levelled(clip) : own);
}

function checked(
  model: PersonaPlex,
  voice: NonNullable<PromptOptions['voice']>,
): Float32Array | SavedVoice {
  if (voice instanceof Float32Array) return levelled(voice);
  const saved = typeof voice === 'string' ? named(model, voice) : voice;
  const { temporal, textTokens, codebookSize } = model.config;
  const fits = (token: number, at: number): boolean =>
    token >= 0 && token <= (at % STREAMS ? codebookSize : textTokens);
  const isKnown = saved.frames.every(fits);
  if (saved.width === temporal.width && isKnown) return saved;
  throw new Error('The voice was saved by another model; give one of its own, or a clip.');
}

function named({ voices }: PersonaPlex, name: string): SavedVoice {
  const wanted = name.replace(/\.pt$/, '').toLowerCase();
  const names = [...voices.keys()].sort();
  const voice = voices.get(names.find((each) => each.toLowerCase() === wanted) ?? '');
  if (voice) return voice;
  const remedy = names.length
    ? `choose from ${names.join(', ')}`
    : 'the model has no voices.tgz, so give a clip';
  throw new Error(`There is no voice ${JSON.stringify(name)}; ${remedy}.`);
}

/** The clip at the loudness of PersonaPlex's own prompts. */
function levelled(clip: Float32Array): Float32Array {
  if (clip.length > MAX_CLIP_SECONDS * SAMPLE_RATE)
    throw new Error(`The voice clip is over ${MAX_CLIP_SECONDS} s; about 10 s of it will do.`);
  assertFinite(clip);
  const gain = 10 ** ((VOICE_LUFS - loudness(clip)) / 20);
  if (Number.isFinite(gain)) return clip.map((sample) => gain * sample);
  throw new Error('The voice clip is silent or under 0.4 s; give about 10 s of speech at 24 kHz.');
}
