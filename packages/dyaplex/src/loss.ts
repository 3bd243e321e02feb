// One teacher-forced pass, and the training objective (DyaPlex 4.3).
import { add, binaryCrossEntropy, crossEntropy, mul, type Tensor } from '@dyad/core-tensor';
import { forceDepth } from './depth-forcing.js';
import type { TokenLayout } from './layout.js';
import type { DyaPlex } from './model.js';

/** A stretch of a conversation as the tower sees it. */
export interface Passage {
  frames: number;
  /** [frames, 2, slots]: A's codes and B's, each within its codebook or `WITHHELD`. */
  codes: Int32Array;
  /** [frames, layers, speechWidth] */
  speech: Float32Array;
  /** [frames, 2], 0 or 1. */
  talking: Int32Array;
}

export function slicePassage(passage: Passage, start: number, frames: number): Passage {
  const cut = <Values extends Int32Array | Float32Array>(values: Values): Values => {
    const width = values.length / passage.frames;
    return values.slice(start * width, (start + frames) * width) as Values;
  };
  const { codes, speech, talking } = passage;
  return { frames, codes: cut(codes), speech: cut(speech), talking: cut(talking) };
}

export interface Losses {
  /** `entropy + voiceWeight * voice` */
  loss: Tensor;
  /** Nats for each supervised code. */
  entropy: Tensor;
  voice: Tensor;
  /** [batch, tokens, vocabulary without the tags], before the band mask. A row predicts the next token. */
  logits: Tensor;
}

/** Passages must be equally long. The losses count only the codes of the `scored` people. */
export function teacherForce(
  model: DyaPlex,
  passages: readonly Passage[],
  scored: readonly ('a' | 'b')[] = ['a', 'b'],
): Losses {
  const { device, tower, config } = model;
  const { depth, layout } = tower;
  const { slots, stepLength, turnLength } = layout;
  const { frames } = passages[0];
  const shape = [passages.length, frames * stepLength];
  const sequences = passages.map(({ codes }) => layout.interleave(codes));
  const tokens = Int32Array.from(sequences.flatMap((sequence) => [...sequence]));

  const isSupervised = supervision(layout, tokens, scored);
  const talking = passages.flatMap((passage) => [...passage.talking]);
  const perToken = (value: (index: number) => number): Float32Array =>
    Float32Array.from(tokens, (_, index) => value(index));
  // A turn's last code is followed by a tag: its row has no weight, and any band will do.
  const bands = Array.from(
    { length: shape[1] },
    (_, i) => (slots[i % turnLength] ?? slots[0]).band,
  );

  const hearing = tower.listen(speechLayers(model, passages), device.arange(frames));
  const states = depth
    ? forceDepth(model, depth, sequences, hearing)
    : tower.forward(device.ints(tokens, shape), device.arange(shape[1]), hearing);
  const logits = tower.logits.forward(states);
  const entropy = crossEntropy(
    logits,
    device.ints(
      perToken((i) => tokens[i + 1] ?? 0),
      shape,
    ),
    {
      bands: device.ints(bands.flat(), [shape[1], 2]),
      weights: device.tensor(
        perToken((i) => Number(isSupervised(i + 1))),
        shape,
      ),
    },
  );
  // Depth decoding has no state after a turn's last code, so it reads the voice before each.
  const voiceLead = depth ? 1 : 0;
  const voice = binaryCrossEntropy(
    tower.voice.forward(depth?.norm.forward(states) ?? states),
    device.tensor(
      perToken((i) => talking[Math.floor(i / turnLength)]),
      [...shape, 1],
    ),
    {
      weights: device.tensor(
        perToken((i) => Number(isSupervised(i + voiceLead))),
        [...shape, 1],
      ),
    },
  );
  return { loss: add(entropy, mul(voice, config.tower.voiceWeight)), entropy, voice, logits };
}

/** Whether the token at an index is a code that the losses count. */
function supervision(
  { slots, stepLength, turnLength, tags }: TokenLayout,
  tokens: Int32Array,
  scored: readonly ('a' | 'b')[] = ['a', 'b'],
): (index: number) => boolean {
  return (index) =>
    tokens[index] < tags[0] &&
    !slots[(index % turnLength) - 1].fixed &&
    scored.includes(index % stepLength < turnLength ? 'a' : 'b');
}

/** How many codes a passage adds to the means of `teacherForce`. */
export function countSupervised(layout: TokenLayout, { codes }: Passage): number {
  const tokens = layout.interleave(codes);
  const isSupervised = supervision(layout, tokens);
  return tokens.reduce((count, _, index) => count + Number(isSupervised(index)), 0);
}

/** One [batch, frames, speechWidth] for each layer of the speech tower that a block hears. */
function speechLayers({ device, config }: DyaPlex, passages: readonly Passage[]): Tensor[] {
  const { frames, speech } = passages[0];
  const width = config.tower.speechWidth;
  const layers = speech.length / frames / width;
  return Array.from({ length: Math.min(layers, config.tower.blocks) }, (_, layer) => {
    const states = new Float32Array(passages.length * frames * width);
    for (let row = 0; row < passages.length * frames; row++) {
      const at = ((row % frames) * layers + layer) * width;
      states.set(passages[Math.floor(row / frames)].speech.subarray(at, at + width), row * width);
    }
    return device.tensor(states, [passages.length, frames, width]);
  });
}
