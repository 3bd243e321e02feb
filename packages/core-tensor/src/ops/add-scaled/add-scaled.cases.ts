import { addScaled } from '@dyad/core-tensor';
import { floats, type Case } from '@dyad/core-tensor/testing';

function scaled(shape: number[], scales: number): Case {
  const [, length, width] = shape;
  return {
    name: `[${shape}] by ${scales} scales`,
    inputs: { x: floats(shape), y: floats(shape), scale: floats([scales, 1, width]) },
    shape,
    run: ({ x, y, scale }) => addScaled(x, y, scale),
    reference: ({ x, y, scale }) =>
      x.map(
        (value, i) =>
          value + y[i] * scale[(Math.floor(i / (length * width)) % scales) * width + (i % width)],
      ),
  };
}

export const cases: Case[] = [
  scaled([3, 5, 7], 1),
  scaled([3, 5, 7], 3),
  scaled([2, 1, 4], 1),
  scaled([2, 33, 64], 2),
];
