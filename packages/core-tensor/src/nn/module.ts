import { expectSameTensors, readTensors, type HostTensors } from '../files/host.js';
import type { NamedTensors } from '../gradients.js';
import type { Precision } from '../ops/packed/precision.js';
import { Tensor } from '../tensor.js';
import { Projection } from './projection.js';

const roles = new WeakMap<Tensor, 'parameter' | 'buffer'>();

/** Marks a module's tensor as trained and saved, and takes it out of its scope. */
export function parameter(tensor: Tensor): Tensor {
  roles.set(tensor, 'parameter');
  return tensor.keep();
}

/** Marks a module's tensor as saved but not trained, and takes it out of its scope. */
export function buffer(tensor: Tensor): Tensor {
  roles.set(tensor, 'buffer');
  return tensor.keep();
}

const snakeCase = (name: string): string =>
  name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** The marked tensors and the projections under `value`, with their names. */
function* walk(
  value: unknown,
  path: string[] = [],
  seen = new Set<unknown>(),
): Generator<[string, Tensor | Projection]> {
  if (typeof value !== 'object' || value === null || seen.has(value)) return;
  seen.add(value);
  if (value instanceof Projection || (value instanceof Tensor && roles.has(value))) {
    yield [path.join('.'), value];
  } else if (
    value instanceof Module ||
    Array.isArray(value) ||
    Object.getPrototypeOf(value) === Object.prototype
  ) {
    for (const [key, child] of Object.entries(value)) {
      yield* walk(child, [...path, value instanceof Module ? snakeCase(key) : key], seen);
    }
  }
}

/**
 * A tree of parameters, found in its fields through modules, arrays and plain objects. Names are
 * PyTorch's: `this.blocks[0].crossNorm.weight` is `blocks.0.cross_norm.weight`. A tensor that is
 * reached twice has its first name only.
 */
export abstract class Module {
  /** The parameters and the buffers. */
  state(): NamedTensors {
    const state: NamedTensors = {};
    for (const [name, part] of walk(this)) {
      if (part instanceof Tensor) state[name] = part;
      else if (part.precision)
        throw new Error(
          `The model's weights are packed in ${part.precision}, so it can only run; load it again without a precision.`,
        );
    }
    return state;
  }

  parameters(): NamedTensors {
    return Object.fromEntries(
      Object.entries(this.state()).filter(([, tensor]) => roles.get(tensor) === 'parameter'),
    );
  }

  saveState(): Promise<HostTensors> {
    return readTensors(this.state());
  }

  /** Overwrites the state in place, or throws and changes nothing. */
  loadState(tensors: HostTensors): this {
    const state = this.state();
    expectSameTensors(state, tensors, 'model');
    for (const [name, tensor] of Object.entries(state)) tensor.write(tensors[name].data);
    return this;
  }

  /** Packs every `Projection` in the tree. The model then runs faster, and cannot be trained or saved. */
  pack(precision: Precision): this {
    for (const [, part] of walk(this)) if (part instanceof Projection) part.pack(precision);
    return this;
  }

  dispose(): void {
    for (const [, part] of walk(this)) part.dispose();
  }
}
