// Depth decoding (DyaPlex A.1): the tower takes a step for each turn, and the depth transformer one
// for each code that is drawn.
import { add, concat, copyInto, embedding, mul, reshape, slice } from '@dyad/core-tensor';
import type { Tensor } from '@dyad/core-tensor';
import type { DepthTransformer } from './depth.js';
import { draw, type FrameSampler, type SamplerSetting } from './sampling.js';

export function depthSampler(setting: SamplerSetting, depth: DepthTransformer): FrameSampler {
  const { model, caches, own } = setting;
  const { device, tower } = model;
  const { layout } = tower;
  const { slots, drawn, stepLength, turnLength } = layout;
  const constant = (values: ArrayLike<number>): Tensor => own(device.ints(values).keep());
  const range = (length: number): number[] => [...Array(length).keys()];
  const [places, codePlaces] = [stepLength, drawn.length].map((length) => constant(range(length)));
  const turnPlaces = constant([0, 1]);
  /** The tags, and the fixed parts' tokens. */
  const known = constant(layout.interleave(new Int32Array(2 * slots.length)));
  /** Where each token of a turn is, among those drawn and then those known. */
  const orders = [0, 1].map((speaker) =>
    constant(
      range(turnLength).map((place) => {
        const index = drawn.indexOf(place - 1);
        return index < 0 ? drawn.length + speaker * turnLength + place : index;
      }),
    ),
  );
  const tagA = constant([layout.tags[0]]);
  const last = constant(layout.opening);
  const depthCaches = [0, 1].map(() => depth.createCaches().map((cache) => cache && own(cache)));

  return (frame, hearing, partner) => {
    const counters = add(places, mul(frame, stepLength));
    const steps = add(turnPlaces, mul(frame, 2));
    const codePositions = add(codePlaces, mul(frame, drawn.length));
    const one = (values: Tensor, index: number): Tensor => slice(values, 0, index, index + 1);
    const positions = drawn.map((_, i) => one(codePositions, i));

    /** The tower's states, for steps that each read `stepLength` of the tokens. */
    const pass = (tokens: Tensor, at: Tensor): Tensor =>
      tower.forward(reshape(tokens, [1, -1, stepLength]), at, hearing, caches);
    const drawTurn = (speaker: number, state: Tensor): Tensor => {
      const firstCode = speaker * turnLength + 1;
      let token = one(last, firstCode + drawn[drawn.length - 1]);
      const tokens = drawn.map((slot, i) => {
        const before = tower.embedding.forward(reshape(token, [1, 1]));
        const stream = { first: i, caches: depthCaches[speaker] };
        const x = depth.forward(state, [before], positions[i], stream);
        return (token = draw(setting, x, slots[slot], one(counters, firstCode + slot)));
      });
      return embedding(concat([...tokens, known], 0), orders[speaker]);
    };

    const a = partner ? concat([tagA, partner], 0) : drawTurn(0, pass(last, one(steps, 0)));
    const beforeB = concat([slice(last, 0, turnLength), a], 0);
    // With nothing to draw between them, the two steps pass the tower together.
    const state = partner
      ? slice(pass(concat([last, beforeB], 0), steps), 1, 1)
      : pass(beforeB, one(steps, 1));
    const tokens = concat([a, drawTurn(1, state)], 0);
    copyInto(last, tokens);
    return tokens;
  };
}
