import { mismatch } from '../operation.js';
import type { KvCache } from '../ops/kv-cache/kv-cache.js';
import { concat } from '../ops/layout/layout.js';
import { PackedMatrix } from '../ops/packed/packed.js';
import type { Precision } from '../ops/packed/precision.js';
import { projectAndAttend, projectToCache, type Placing } from '../ops/project/project-cache.js';
import { project, projectGated, projectParts } from '../ops/project/project.js';
import type { ProjectOptions, Rotation, Weight } from '../ops/project/project.js';
import { swiglu } from '../ops/swiglu/swiglu.js';
import { scope } from '../scope.js';
import { formatShape, sameShape } from '../shape.js';
import type { Tensor } from '../tensor.js';
import type { Linear, RMSNorm } from './layers.js';

/**
 * Linear layers of one shape that read one input, through a norm if there is one. The layers stay
 * their module's, under their own names. Once packed, they all take one dispatch.
 */
export class Projection {
  private stack: { weight: PackedMatrix; bias: Tensor | undefined } | undefined;

  constructor(
    private readonly layers: readonly Linear[],
    private readonly norm?: RMSNorm,
  ) {
    const shapes = layers.map(({ weight }) => weight.shape);
    if (shapes.length === 0 || !shapes.every((shape) => sameShape(shape, shapes[0])))
      throw mismatch('Projection', 'layers of one shape', { weights: shapes.map(formatShape) });
  }

  /** That of the weights, once they are packed. */
  get precision(): Precision | undefined {
    return this.stack?.weight.precision;
  }

  /** Of a single layer. */
  forward(x: Tensor, options: Pick<ProjectOptions, 'band' | 'residual'> = {}): Tensor {
    this.expectLayers('forward', 1);
    const { weight, bias } = this.stack ?? this.layers[0];
    return project(x, weight, { ...options, norm: this.norm, bias });
  }

  /** Each layer's result. */
  parts(x: Tensor, rotation?: Rotation): Tensor[] {
    const { layers, norm, together: stack } = this;
    if (stack)
      return projectParts(x, stack.weight, layers.length, { norm, bias: stack.bias, rotation });
    return scope(() => {
      const normed = norm?.forward(x) ?? x;
      return layers.flatMap(({ weight, bias }, part) =>
        projectParts(normed, weight, 1, {
          bias,
          rotation: rotation && { ...rotation, parts: Number(part < rotation.parts) },
        }),
      );
    });
  }

  /** Of the layers for queries, keys and values: rotates the first two, appends the last two to the cache, and gives the queries. */
  toCache(x: Tensor, cache: KvCache, placing: Placing): Tensor {
    this.expectLayers('toCache', 3);
    const { together: stack, norm } = this;
    const fused =
      stack && !stack.bias && norm && projectToCache(x, stack.weight, norm, cache, placing);
    return (
      fused ||
      scope(() => {
        const [queries, keys, values] = this.parts(x, { ...placing, parts: 2 });
        cache.append(keys, values, placing.positions);
        return queries;
      })
    );
  }

  /** Of a layer for queries: rotates them, and gives their attention over the cache. */
  attend(x: Tensor, cache: KvCache, options: Placing & { window?: number }): Tensor {
    this.expectLayers('attend', 1);
    const { together: stack, norm } = this;
    const { positions, heads, window } = options;
    const fused =
      stack && !stack.bias && norm && projectAndAttend(x, stack.weight, norm, cache, options);
    return (
      fused ||
      scope(() => {
        const [queries] = this.parts(x, { ...options, parts: 1 });
        return cache.attend(queries, { heads, window, queryPositions: positions });
      })
    );
  }

  /** SwiGLU of two layers: the gate, and what it gates. */
  gated(x: Tensor): Tensor {
    this.expectLayers('gated', 2);
    const { stack, norm } = this;
    if (stack && !stack.bias) return projectGated(x, stack.weight, { norm });
    return scope(() => {
      const [gate, up] = this.parts(x);
      return swiglu(gate, up);
    });
  }

  /** Stacks the weights in a `PackedMatrix` and frees the layers' own, which ends their training and saving. */
  pack(precision: Precision): void {
    const { layers } = this;
    if (this.stack) throw new Error(`pack: the weights are already packed in ${this.precision}.`);
    const { device, shape } = layers[0].weight;
    const weight = new PackedMatrix(device, [layers.length * shape[0], shape[1]], precision);
    layers.forEach((layer, part) => weight.write(layer.weight, part * shape[0]));
    const biases = (): Tensor[] => layers.map(({ bias }) => bias ?? device.zeros([shape[0]]));
    const biased = layers.some(({ bias }) => bias);
    this.stack = { weight, bias: biased ? scope(() => concat(biases(), 0).keep()) : undefined };
    for (const layer of layers) layer.weight.dispose();
  }

  /** Frees what `pack` made. */
  dispose(): void {
    this.stack?.weight.dispose();
    this.stack?.bias?.dispose();
  }

  /** All the layers as one, if they lie so. */
  private get together(): { weight: Weight; bias: Tensor | undefined } | undefined {
    return this.stack ?? (this.layers.length === 1 ? this.layers[0] : undefined);
  }

  private expectLayers(method: string, count: number): void {
    const { length } = this.layers;
    if (length !== count)
      throw new Error(
        `Projection: the layers number ${length}, and ${method}() takes ${count}; use parts().`,
      );
  }
}
