// One conversation as tokens. The input at frame t holds the text and semantic codes of t, and the
// acoustic codes of t - 1. The states of frame t are what the blocks make of that input, whether
// B's tokens were given or drawn.
import { add, concat, copyInto, mul, reshape, sample, scope, slice, sub } from '@dyad/core-tensor';
import type { Tensor } from '@dyad/core-tensor';
import type { Sampling } from './options.js';
import type { Prompt } from './prompt.js';
import { A, B, DELAYS, STREAMS } from './streams.js';
import { DepthTransformer, PASS_FRAMES, TemporalTransformer } from './transformers.js';
import type { Draw, LanguageModel } from './transformers.js';

export interface Sampler {
  seed: number;
  text: Sampling;
  audio: Sampling;
}

/** Tokens are int32 [frames, 17], and states [1, frames, width] for each block. */
export class Conversation {
  readonly temporal: TemporalTransformer;
  /** [1, 17]: what is known of the next input before its frame comes. */
  protected readonly waiting: Tensor;
  /** [17]: 1 for the streams that are delayed. */
  protected readonly isDelayed: Tensor;

  constructor(protected readonly model: LanguageModel) {
    this.temporal = new TemporalTransformer(model);
    this.waiting = model.device.zeros([1, STREAMS], 'int32').keep();
    this.isDelayed = model.device.ints(DELAYS).keep();
  }

  /** Runs the prompt, which must come before all else. */
  async begin({ embeddings, waiting, frames }: Prompt): Promise<void> {
    const { device, config } = this.model;
    // Neither encoding a voice nor the passes below will recur, and their buffers take hundreds of MB.
    device.trim();
    for (const pass of inPasses(embeddings, config.temporal.width)) {
      scope(() => void this.temporal.forward(device.tensor(pass)));
      // Waiting for each pass keeps a GPU's queue, and the memory that it holds, short.
      await device.read([]);
    }
    this.waiting.write(waiting);
    const passes = inPasses(frames, STREAMS);
    for (const pass of passes) {
      scope(() => {
        const states = this.listen(reshape(device.ints(pass), [-1, STREAMS]));
        if (pass === passes.at(-1)) this.afterPrompt?.(slice(states[states.length - 1], 1, -1));
      });
      await device.read([]);
    }
    device.trim();
  }

  /** Teacher forcing: takes up to `PASS_FRAMES` whole frames, and gives their states. */
  listen(frames: Tensor): Tensor[] {
    return scope(() => {
      const before = concat([this.waiting, slice(frames, 0, 0, -1)], 0);
      copyInto(this.waiting, slice(frames, 0, -1));
      return this.temporal.forward(this.temporal.embed(where(this.isDelayed, before, frames)));
    });
  }

  dispose(): void {
    for (const held of [this.temporal, this.waiting, this.isDelayed]) held.dispose();
  }

  protected afterPrompt?(state: Tensor): void;
}

/** A conversation in which the model draws B's tokens, always one input ahead. */
export class SpokenConversation extends Conversation {
  private readonly depth: DepthTransformer;

  constructor(
    model: LanguageModel,
    private readonly sampler: Sampler,
  ) {
    super(model);
    try {
      this.depth = new DepthTransformer(model);
    } catch (error) {
      super.dispose();
      throw error;
    }
  }

  /** Takes A's codes of frame t, [1, 8], and gives that whole frame, its states, and the logits drawn from. */
  speak(heard: Tensor): { frame: Tensor; states: Tensor[]; logits: Tensor[] } {
    return scope(() => {
      const { waiting, temporal } = this;
      // Of this input, only A's semantic code was not yet known.
      const input = concat(
        [slice(waiting, 1, 0, A), slice(heard, 1, 0, 1), slice(waiting, 1, A + 1)],
        1,
      );
      const states = temporal.forward(temporal.embed(input));
      const { tokens, logits } = this.depth.generate(states[states.length - 1], this.draw);
      copyInto(waiting, concat([...tokens, heard], 1));
      // The acoustic codes that were just drawn complete the frame.
      return { frame: where(this.isDelayed, waiting, input), states, logits };
    });
  }

  override dispose(): void {
    super.dispose();
    this.depth.dispose();
  }

  /** Draws the first text token and semantic code. The acoustic codes beside them are the prompt's. */
  protected override afterPrompt(state: Tensor): void {
    const { tokens } = this.depth.generate(state, this.draw);
    copyInto(this.waiting, concat(tokens.slice(0, B + 1), 1));
  }

  private readonly draw: Draw = (logits, stream) => {
    const { seed, text, audio } = this.sampler;
    const counter = add(mul(slice(this.temporal.upcoming, 0, 0, 1), STREAMS), stream);
    return sample(logits, { ...(stream < B ? text : audio), seed, counter });
  };
}

const where = (mask: Tensor, ones: Tensor, zeros: Tensor): Tensor =>
  add(zeros, mul(sub(ones, zeros), mask));

/** Rows of `width` values, `PASS_FRAMES` at a time. */
function inPasses<Values extends Float32Array | Int32Array>(
  values: Values,
  width: number,
): Values[] {
  const size = PASS_FRAMES * width;
  return Array.from(
    { length: Math.ceil(values.length / size) },
    (_, pass) => values.subarray(pass * size, (pass + 1) * size) as Values,
  );
}
