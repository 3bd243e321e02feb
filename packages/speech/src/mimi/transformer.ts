// The transformer on each side of Mimi's quantiser. It takes two steps a frame.
import { add, copyInto, gelu, KvCache, layerNorm, linear, mul, rope } from '@dyad/core-tensor';
import { scope, slice, type Tensor } from '@dyad/core-tensor';
import type { MimiConfig } from './config.js';
import type { Memory } from './memory.js';
import type { Matrix } from './seanet.js';

const STEPS_PER_FRAME = 2;

/** One of a layer's two residual branches: `x + scale * output(f(input(norm(x))))`. */
export interface Branch {
  norm: [weight: Tensor, bias: Tensor];
  input: Matrix;
  output: Matrix;
  scale: Tensor;
}

export interface Layer {
  /** The rows of its `input` are the queries', the keys' and the values'. */
  attention: Branch;
  feedForward: Branch;
}

/** [batch, steps, width] -> what each layer makes of it, in the same shape. */
export function transformer(
  memory: Memory,
  layers: Layer[],
  { width, heads, window, ropeBase, normEpsilon }: MimiConfig,
): (x: Tensor) => Tensor[] {
  const { device, batch } = memory;
  const most = STEPS_PER_FRAME * memory.frames;
  // Room for a whole window behind the first of the new steps, so that no step size changes a result.
  const capacity = window + most - 1;
  const caches = layers.map(() => memory.hold(new KvCache(device, { capacity, width, batch })));
  const upcoming = memory.variable(Int32Array.from({ length: most }, (_, step) => step));

  const withBranch = (x: Tensor, branch: Branch, inner: (normal: Tensor) => Tensor): Tensor => {
    const y = inner(layerNorm(x, ...branch.norm, normEpsilon));
    return add(x, mul(linear(y, branch.output), branch.scale));
  };

  function layer(x: Tensor, index: number, positions: Tensor): Tensor {
    const { attention, feedForward } = layers[index];
    const rotate = (y: Tensor): Tensor => rope(y, positions, { heads, base: ropeBase });
    x = withBranch(x, attention, (normal) => {
      const [q, k, v] = [0, 1, 2].map((part) =>
        linear(normal, attention.input, undefined, [part * width, (part + 1) * width]),
      );
      caches[index].append(rotate(k), v, positions);
      return caches[index].attend(rotate(q), { heads, queryPositions: positions, window });
    });
    return withBranch(x, feedForward, (normal) => gelu(linear(normal, feedForward.input)));
  }

  return (x) => {
    const steps = x.shape[1];
    const positions = slice(upcoming, 0, 0, steps);
    copyInto(upcoming, add(upcoming, steps));
    return layers.map((_, index) => (x = scope(() => layer(x, index, positions))));
  };
}
