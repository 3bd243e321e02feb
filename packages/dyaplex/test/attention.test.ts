import { attention, concat, rope, slice } from '@dyad/core-tensor';
import { MotionStream } from '@dyad/dyaplex';
import { expectClose } from '@dyad/testing';
import { testOnDevices } from '@dyad/testing/devices';
import { expect } from 'vitest';
import { echoTower, noise, tinyModel } from './tiny.js';

const SILENCE = new Float32Array(1920);

async function run(model, frames, options) {
  const stream = new MotionStream(model, { speech: echoTower, ...options });
  const outputs = [];
  for (let frame = 0; frame < frames; frame++)
    outputs.push(await stream.step({ a: noise(1920, frame).map((x) => 4 * x), b: SILENCE }));
  stream.dispose();
  return outputs;
}

/** What the tower's steps read of a whole conversation's tokens. */
function stepsOf({ device, tower: { depth, layout } }, tokens) {
  if (!depth) return device.ints(tokens, [1, tokens.length]);
  const { opening, stepLength, turnLength } = layout;
  const turns = Array.from({ length: tokens.length / turnLength }, (_, turn) =>
    [...opening, ...tokens].slice(turn * turnLength, turn * turnLength + stepLength),
  );
  return device.ints(turns.flat(), [1, turns.length, stepLength]);
}

for (const name of ['paper-like', 'depth']) {
  testOnDevices(
    `${name}: a stream's attention is what the kernel gives to each frame in one uncached pass`,
    async (device) => {
      const model = tinyModel(device, name);
      const { tower } = model;
      const { crossHeads: heads, headDim, speechWindow: window } = model.config.tower;
      const stepLength = tower.depth ? 2 : tower.layout.stepLength;
      const frames = window + 2;
      const outputs = await run(model, frames, { attention: true });

      const layers = [0, 5].map((at) =>
        device.tensor(
          outputs.flatMap((_, frame) =>
            [...noise(1920, frame).slice(at, at + 5)].map((x) => 4 * x),
          ),
          [1, frames, 5],
        ),
      );
      const keyPositions = device.arange(frames);
      const masses = []; // [block][speech frame] of [tokens, heads * headDim]
      const hearing = tower.listen(layers, keyPositions).map((memory, l) => (x, queryPositions) => {
        const { query, norm } = tower.blocks[l].speech;
        const q = rope(query.forward(norm.forward(x)), queryPositions, { heads });
        const projected = tower.blocks[l].speech.key.forward(layers[Math.min(l, 1)]);
        const keys = rope(projected, keyPositions, { heads });
        // Values that are 1 at one frame and 0 elsewhere come out as that frame's weight.
        masses[l] = outputs.map((_, frame) => {
          const ones = (i) => Number(Math.floor(i / (heads * headDim)) === frame);
          const values = device.tensor(
            Array.from({ length: keys.size }, (_, i) => ones(i)),
            keys.shape,
          );
          return attention(q, keys, values, { heads, window, queryPositions, keyPositions });
        });
        return memory(x, queryPositions);
      });
      const tokens = outputs.flatMap(({ tokens }) => [...tokens]);
      tower.forward(stepsOf(model, tokens), device.arange(frames * stepLength), hearing);

      for (const frame of [1, frames - 1]) {
        const expected = [];
        for (const block of masses) {
          const ofB = slice(
            concat(block, 0),
            1,
            (frame + 0.5) * stepLength,
            (frame + 1) * stepLength,
          );
          const values = await ofB.read();
          for (let head = 0; head < heads; head++) {
            for (let age = 0; age < window; age++) {
              let mean = 0;
              for (let token = 0; age <= frame && token < stepLength / 2; token++) {
                const row = ((frame - age) * stepLength) / 2 + token;
                mean += (2 * values[(row * heads + head) * headDim]) / stepLength;
              }
              expected.push(mean);
            }
          }
        }
        expectClose(outputs[frame].attention.weights, expected, 1e-4);
        expect(outputs[frame].attention).toMatchObject({ blocks: masses.length, heads, window });
      }
    },
  );

  testOnDevices(
    `${name}: asking for attention changes no motion, and adds no readback or leak`,
    async (device) => {
      const model = tinyModel(device, name);
      const plain = await run(model, 3, { mode: 'agent' });
      const before = { ...device.counters };
      const probed = await run(model, 3, { mode: 'agent', attention: true });
      expect(probed.map(({ b }) => b)).toEqual(plain.map(({ b }) => b));
      expect(plain[0].attention).toBeUndefined();
      expect(device.counters.readbacks - before.readbacks).toBe(3);
      expect(device.counters.liveBytes).toBe(before.liveBytes);
    },
  );
}
