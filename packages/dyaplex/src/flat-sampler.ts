// Flat decoding (DyaPlex 4.4): the tower takes a step for each code that is drawn.
import { add, concat, mul, reshape, slice, type Tensor } from '@dyad/core-tensor';
import { draw, type FrameSampler, type SamplerSetting } from './sampling.js';

export function flatSampler(setting: SamplerSetting): FrameSampler {
  const { model, caches, own } = setting;
  const { device, tower } = model;
  const { slots, stepLength, tags } = tower.layout;
  const constant = (values: number[]): Tensor => own(device.ints(values).keep());
  const places = constant([...Array(stepLength).keys()]);
  const tagTokens = tags.map((tag) => constant([tag]));
  const fixedTokens = slots.map(({ band, fixed }) => (fixed ? constant([band[0]]) : undefined));

  return (frame, hearing, partner) => {
    const positions = add(places, mul(frame, stepLength));
    const passes: Tensor[] = [];
    let passed = 0;
    // Known tokens wait until a draw needs them, and pass the tower together.
    const waiting: Tensor[] = [];
    const pass = (): Tensor => {
      const tokens = concat(waiting.splice(0), 0);
      passes.push(tokens);
      const at = slice(positions, 0, passed, (passed += tokens.size));
      return tower.forward(reshape(tokens, [1, -1]), at, hearing, caches);
    };
    const drawNext = (slot: number): Tensor => {
      const state = slice(pass(), 1, -1);
      return draw(setting, state, slots[slot], slice(positions, 0, passed, passed + 1));
    };

    for (const [speaker, tag] of tagTokens.entries()) {
      waiting.push(tag);
      if (speaker === 0 && partner) waiting.push(partner);
      else fixedTokens.forEach((fixed, slot) => waiting.push(fixed ?? drawNext(slot)));
    }
    pass(); // The caches must hold the last tokens too.
    return concat(passes, 0);
  };
}
