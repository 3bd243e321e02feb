// The language model between two Mimis, as speech towers. A step is one recording and one readback.
import { assertFinite, concat as join } from '@dyad/audio';
import { concat, reshape, scope, slice, type Tensor } from '@dyad/core-tensor';
import { FRAME_SAMPLES, type SpeechFrame, type SpeechOptions } from '../tower.js';
import { inSteps, type ChunkedVoices, type Voices } from '../voices.js';
import { Conversation, SpokenConversation } from './conversation.js';
import { innerMonologue } from './monologue.js';
import type { ListeningTower, PromptedStream, PromptedTower } from './options.js';
import type { PromptOptions, Sampling, SpeakingOptions } from './options.js';
import { prompter } from './persona.js';
import type { PersonaPlex } from './personaplex.js';
import type { Prompt } from './prompt.js';
import { A, B, CODEBOOKS, STREAMS } from './streams.js';
import { PASS_FRAMES } from './transformers.js';

type Hold = <Held extends { dispose(): void }>(held: Held) => Held;

/** Collects what a stream holds on the device, so that one that fails halfway frees it too. */
function holder(): { hold: Hold; dispose(): void } {
  const owned: { dispose(): void }[] = [];
  return {
    hold: (held) => (owned.push(held), held),
    dispose: () => owned.splice(0).forEach((held) => held.dispose()),
  };
}

/** What sets a stream that listens apart from one that speaks. */
interface Stepping {
  conversation: Conversation;
  /** Puts a step's inputs on the device. */
  write(a: Float32Array, b: Float32Array): void;
  /** Is recorded. `frame` is int32 [1, 17]. */
  forward(): { frame: Tensor; states: Tensor[]; reply?: Tensor };
  say?(token: number): string;
}

const describe = ({ name, config }: PersonaPlex) => ({
  name,
  layers: config.temporal.layers,
  width: config.temporal.width,
});

/** Hears both voices, and is told B's words: the teacher-forced states that a motion model trains on. */
export function listeningTower(model: PersonaPlex, options: PromptOptions = {}): ListeningTower {
  const { device, mimi, tokenizer } = model;
  const promptFor = prompter(model, options);
  return {
    ...describe(model),
    extract: (voices, { words, voice } = {}) =>
      extract(model, voices, innerMonologue(words, tokenizer), () => promptFor(voice)),
    open({ words, voice, keepOn } = {}) {
      const textAt = innerMonologue(words, tokenizer);
      return openStream(model, promptFor(voice), keepOn, (hold) => {
        const conversation = hold(new Conversation(model));
        const encoder = hold(mimi.encoder({ batch: 2 }));
        const audio = hold(device.zeros([2, FRAME_SAMPLES]).keep());
        const text = hold(device.zeros([1, 1], 'int32').keep());
        let now = 0;
        return {
          conversation,
          write(a, b) {
            audio.write(join([checked(b), checked(a)]));
            text.write([textAt(now++)]);
          },
          forward() {
            const frame = concat([text, reshape(encoder.step(audio).codes, [1, -1])], 1);
            return { frame, states: conversation.listen(frame) };
          },
        };
      });
    },
  };
}

/** Hears A, and makes B's voice and words itself. */
export function speakingTower(model: PersonaPlex, options: SpeakingOptions = {}): PromptedTower {
  const { device, mimi, tokenizer } = model;
  const promptFor = prompter(model, options);
  const text = samplingOf('text', options.text, { temperature: 0.7, topK: 25 });
  const audio = samplingOf('audio', options.audio, { temperature: 0.8, topK: 250 });
  return {
    ...describe(model),
    speaks: true,
    open: ({ seed = options.seed ?? 0, voice, keepOn } = {}) =>
      openStream(model, promptFor(voice), keepOn, (hold) => {
        const conversation = hold(new SpokenConversation(model, { seed, text, audio }));
        const [encoder, decoder] = [hold(mimi.encoder()), hold(mimi.decoder())];
        const heard = hold(device.zeros([1, FRAME_SAMPLES]).keep());
        return {
          conversation,
          write: (a) => void heard.write(checked(a)),
          forward() {
            const { frame, states } = conversation.speak(
              reshape(encoder.step(heard).codes, [1, -1]),
            );
            return {
              frame,
              states,
              reply: decoder.step(reshape(slice(frame, 1, B, A), [1, 1, -1])),
            };
          },
          say: tokenizer.decoder(),
        };
      }),
  };
}

function samplingOf(kind: string, given: Sampling = {}, usual: Required<Sampling>): Sampling {
  const { temperature = usual.temperature, topK = usual.topK } = given;
  if (temperature >= 0 && temperature < Infinity && Number.isInteger(topK) && topK >= 1)
    return { temperature, topK };
  throw new Error(
    `Sampling ${kind} takes a temperature of at least 0 and a whole topK of at least 1, but got ${temperature} and ${topK}.`,
  );
}

function checked(samples: Float32Array): Float32Array {
  assertFinite(samples);
  if (samples.length === FRAME_SAMPLES) return samples;
  throw new Error(`A step takes ${FRAME_SAMPLES} samples of a voice, but got ${samples.length}.`);
}

/** A frame's codes as every tower gives them: A's, and then B's. */
const codesOf = (frame: Int32Array): Int32Array =>
  Int32Array.of(...frame.subarray(A, STREAMS), ...frame.subarray(B, A));

function openStream(
  { device }: PersonaPlex,
  prompt: Promise<Prompt>,
  keepOn: SpeechOptions['keepOn'],
  build: (hold: Hold) => Stepping,
): PromptedStream {
  const { hold, dispose } = holder();
  // A step reports a failure, and a stream that is given up before one has none to report.
  prompt.catch(() => {});
  try {
    const { conversation, write, forward, say } = build(hold);
    const recording = hold(device.record(forward));
    const ready = prompt.then((known) => conversation.begin(known));
    ready.catch(() => {});

    async function step(a: Float32Array, b: Float32Array): Promise<SpeechFrame> {
      await ready;
      write(a, b);
      const { frame, states, reply } = recording.replay();
      const wanted = [frame, ...(reply ? [reply] : []), ...(keepOn === device ? [] : states)];
      const [tokens, ...floats] = (await device.read(wanted)) as [Int32Array, ...Float32Array[]];
      return {
        tokens: codesOf(tokens),
        ...(say && { reply: floats.shift(), text: say(tokens[0]) }),
        ...(keepOn === device && { deviceStates: states }),
        states: floats,
      };
    }
    return { ready, step, dispose };
  } catch (error) {
    dispose();
    throw error;
  }
}

async function* extract(
  model: PersonaPlex,
  voices: Voices | ChunkedVoices,
  textAt: (frame: number) => number,
  makePrompt: () => Promise<Prompt>,
): AsyncGenerator<SpeechFrame, void> {
  const { device, mimi, config } = model;
  const { width } = config.temporal;
  const prompt = await makePrompt();
  const { hold, dispose } = holder();
  try {
    const conversation = hold(new Conversation(model));
    const encoding = hold(mimi.encoding({ channels: 2 }));
    await conversation.begin(prompt);
    let now = 0;
    for await (const steps of inGroups(inSteps(voices), PASS_FRAMES)) {
      const codes = await encoding.push([
        join(steps.map(({ b }) => b)),
        join(steps.map(({ a }) => a)),
      ]);
      const frames = steps.map((_, i) => {
        const [b, a] = codes.map((all) => all.subarray(i * CODEBOOKS, (i + 1) * CODEBOOKS));
        return [textAt(now++), ...b, ...a];
      });
      const states = (await scope(() =>
        device.read(conversation.listen(device.ints(frames.flat(), [frames.length, STREAMS]))),
      )) as Float32Array[];
      for (const [i, frame] of frames.entries()) {
        yield {
          tokens: codesOf(Int32Array.from(frame)),
          states: states.map((layer) => layer.slice(i * width, (i + 1) * width)),
        };
      }
    }
  } finally {
    dispose();
  }
}

async function* inGroups<Item>(items: AsyncIterable<Item>, size: number): AsyncGenerator<Item[]> {
  const group: Item[] = [];
  for await (const item of items) if (group.push(item) === size) yield group.splice(0);
  if (group.length) yield group;
}
