// Teacher forcing under depth decoding: all turns pass the tower at once, and then all codes the depth transformer.
import { concat, reshape, slice, transpose, type Tensor } from '@dyad/core-tensor';
import type { DepthTransformer } from './depth.js';
import type { DyaPlex } from './model.js';
import type { Hearing } from './tower.js';

/**
 * Takes each passage's tokens, and gives states [batch, tokens, width] in flat decoding's order: a
 * row predicts the token after it. Rows before a tag or a fixed code are 0.
 */
export function forceDepth(
  { device, tower }: DyaPlex,
  depth: DepthTransformer,
  passages: readonly Int32Array[],
  hearing: Hearing,
): Tensor {
  const { drawn, opening, stepLength, turnLength } = tower.layout;
  const [batch, frames] = [passages.length, passages[0].length / stepLength];
  const histories = passages.map((tokens) => Int32Array.from([...opening, ...tokens]));

  const windows = histories.flatMap((history) =>
    Array.from({ length: 2 * frames }, (_, turn) => [
      ...history.subarray(turn * turnLength, turn * turnLength + stepLength),
    ]).flat(),
  );
  const turns = device.ints(windows, [batch, 2 * frames, stepLength]);
  const states = tower.forward(turns, device.arange(2 * frames), hearing);
  const byPerson = transpose(reshape(states, [batch, frames, 2, -1]), 1);

  // Before a turn's first code comes the same person's last code, a frame earlier.
  const placesBefore = [drawn[drawn.length - 1] - stepLength, ...drawn.slice(0, -1)];
  const before = placesBefore.map((place) => {
    const tokens = Int32Array.from({ length: 2 * batch * frames }, (_, i) => {
      const [person, frame] = [Math.floor(i / frames), i % frames];
      const firstCode = (frame + 1) * stepLength + (person % 2) * turnLength + 1;
      return histories[person >> 1][firstCode + place];
    });
    return tower.embedding.forward(device.ints(tokens, [2 * batch, frames]));
  });
  const people = reshape(byPerson, [2 * batch, frames, -1]);
  const x = depth.forward(people, before, device.arange(frames * drawn.length));

  const byTurn = transpose(reshape(x, [batch, 2, frames, -1]), 1);
  const codes = reshape(byTurn, [batch, 2 * frames, drawn.length, -1]);
  const unused = device.zeros(codes.shape.with(2, 1));
  const rows = Array.from({ length: turnLength }, (_, slot) => {
    const index = drawn.indexOf(slot);
    return index < 0 ? unused : slice(codes, 2, index, index + 1);
  });
  return reshape(concat(rows, 2), [batch, frames * stepLength, -1]);
}
