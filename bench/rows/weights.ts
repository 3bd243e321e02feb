// A model's random weights, under our names, for our own modules and for the peers.
import type { Module } from '@dyad/core-tensor';
import { isSoftware, PEERS, type Scale } from '../harness/settings.js';
import type { Ops, Rotation, Value } from '../peers/ops.js';
import type { State, Workload } from '../peers/workload.js';
import { floats, noiseSource, transposed, type Floats } from './data.js';
import type { Form } from './row.js';

/** Blocks take turns among this many sets of values, each block in memory of its own. */
const DISTINCT_BLOCKS = 2;
const ROPE_BASE = 10_000;

/** A matrix is [out, in] here. The peers may get it either way. */
export type Layout = '[out, in]' | '[in, out]';

export class Weights {
  readonly noise = noiseSource();
  readonly arrays: Record<string, Floats> = {};
  private readonly matrices = new Set<Floats>();

  /** Keeps the size of its input, times `gain`. */
  linear(name: string, inputs: number, outputs: number, { bias = false, gain = 1 } = {}): void {
    this.matrix(name, this.noise([outputs, inputs], gain * inputs ** -0.5));
    if (bias) this.arrays[`${name}.bias`] = this.noise([outputs], 0.1);
  }

  matrix(name: string, weight: Floats): void {
    this.matrices.add((this.arrays[`${name}.weight`] = weight));
  }

  norm(name: string, width: number, { bias = false } = {}): void {
    this.arrays[`${name}.weight`] = this.noise([width], 0.1, 1);
    if (bias) this.arrays[`${name}.bias`] = this.noise([width], 0.1);
  }

  /** `fill` adds the weights of one block, under a prefix. */
  blocks(count: number, fill: (prefix: string) => void): void {
    for (let l = 0; l < count; l++) {
      const twin = `blocks.${l % DISTINCT_BLOCKS}.`;
      if (l < DISTINCT_BLOCKS) fill(twin);
      for (const [name, array] of Object.entries(this.arrays))
        if (name.startsWith(twin)) this.arrays[name.replace(twin, `blocks.${l}.`)] = array;
    }
  }

  /** Writes the parameters of one of our modules, but for those that `unused` matches. */
  writeTo(module: Module, unused?: RegExp): void {
    for (const [name, tensor] of Object.entries(module.parameters())) {
      if (this.arrays[name]) tensor.write(this.arrays[name].values);
      else if (!unused?.test(name)) throw new Error(`the peers' model has no "${name}"`);
    }
  }

  /** With each self-attention's query, key and value, as `stacked` matches them, in one matrix. */
  forPeers(layout: Layout, stacked?: RegExp, half = false): Record<string, Floats> {
    const made = new Map<Floats, Floats>();
    const data: Record<string, Floats> = {};
    for (const [name, array] of Object.entries(this.arrays)) {
      const part = stacked?.exec(name)?.[1];
      if (part && part !== 'query') continue;
      if (!made.has(array) && this.matrices.has(array)) {
        const names = part ? ['query', 'key', 'value'].map((to) => name.replace(part, to)) : [name];
        const matrix = { ...stack(names.map((name) => this.arrays[name])), half };
        made.set(array, layout === '[in, out]' ? transposed(matrix) : matrix);
      }
      data[part ? name.replace(part, 'qkv') : name] = made.get(array) ?? array;
    }
    return data;
  }
}

function stack(parts: Floats[]): Floats {
  if (parts.length === 1) return parts[0];
  const { shape, values } = parts[0];
  const all = new Float32Array(parts.length * values.length);
  parts.forEach((part, i) => all.set(part.values, i * values.length));
  return { shape: shape.with(0, parts.length * shape[0]), values: all };
}

/** A peer's layers, on the weights in its state. */
export class Layers {
  constructor(
    readonly ops: Ops,
    readonly state: State,
    private readonly layout: Layout,
  ) {}

  linear(name: string, x: Value): Value {
    const product = this.ops.matmul(x, this.weight(name), this.layout === '[out, in]');
    const bias = this.state[`${name}.bias`];
    return bias ? this.ops.add(product, bias) : product;
  }

  feedForward(name: string, x: Value): Value {
    const hidden = this.ops.swiglu(this.linear(`${name}.gate`, x), this.linear(`${name}.up`, x));
    return this.linear(`${name}.output`, hidden);
  }

  weight(name: string): Value {
    return this.state[`${name}.weight`];
  }

  /** The tables that `rotationData` made. */
  rotation(name: string): Rotation<Value> {
    const [cos, sin, pairedCos, pairedSin] = ['cos', 'sin', 'pairedCos', 'pairedSin'].map(
      (table) => this.state[`${name}.${table}`],
    );
    return { cos, sin, pairedCos, pairedSin };
  }
}

/** RoPE's tables for tokens at these positions. */
export function rotationData(
  name: string,
  positions: readonly number[],
  headSize: number,
): Record<string, Floats> {
  const pairs = headSize / 2;
  const angle = (i: number): number =>
    positions[Math.floor(i / pairs)] * ROPE_BASE ** (-(i % pairs) / pairs);
  const [cos, sin] = [Math.cos, Math.sin].map((wave) =>
    floats([positions.length, pairs], (i) => wave(angle(i))),
  );
  const paired = [positions.length, 1, headSize];
  return {
    [`${name}.cos`]: cos,
    [`${name}.sin`]: sin,
    [`${name}.pairedCos`]: floats(paired, (i) => cos.values[i >> 1]),
    [`${name}.pairedSin`]: floats(paired, (i) => (i % 2 ? 1 : -1) * sin.values[i >> 1]),
  };
}

/** Both layouts, unless that is too slow. Then a peer gets its best on the rows of as many `tokens`. */
export function inLayouts(
  scale: Scale,
  tokens: 'one' | 'many',
  workload: (layout: Layout) => Workload,
): Form[] {
  const form = (layout: Layout, only?: Form['only']): Form => ({
    name: `weights ${layout}`,
    only,
    workload: () => workload(layout),
  });
  const byRows = form('[out, in]', [PEERS.jax, PEERS.tfjs]);
  if (scale.size === 'starter' && !isSoftware(scale)) return [byRows, form('[in, out]')];
  return tokens === 'one' ? [byRows, form('[in, out]', [PEERS.ort])] : [form('[in, out]')];
}
