import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { expectSameTensors, readTensors, type HostTensors } from '../../files/host.js';
import type { NamedTensors } from '../../gradients.js';
import { expectType, kernel, mismatch, willOverwrite } from '../../operation.js';
import { scope } from '../../scope.js';
import { sameShape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { sqrt } from '../activation/activation.js';
import { dispatchElements } from '../shared/floats.js';
import { squaredNorm } from '../sum/sum.js';

/** `out` is the parameter. */
const update = kernel(routines.adamw, (args) => dispatchElements(shaders.adamw, args));

/** The defaults are PyTorch's. */
export interface AdamWOptions {
  learningRate?: number;
  betas?: readonly [number, number];
  epsilon?: number;
  weightDecay?: number;
  /** Which parameters decay; all by default. */
  decays?: (name: string, parameter: Tensor) => boolean;
  /** Scales the gradients down to this global norm, as `clip_grad_norm_` does. */
  maxGradientNorm?: number;
}

interface Slot {
  readonly parameter: Tensor;
  readonly mean: Tensor;
  readonly variance: Tensor;
  steps: number;
}

export class AdamW {
  private readonly slots = new Map<string, Slot>();

  constructor(
    parameters: NamedTensors,
    private readonly options: AdamWOptions = {},
  ) {
    expectType('AdamW', 'float32', parameters);
    const { betas } = options;
    if (betas && !betas.every((beta) => beta >= 0 && beta < 1)) {
      throw mismatch('AdamW', 'betas in [0, 1)', { betas });
    }
    for (const [name, parameter] of Object.entries(parameters)) {
      const zeros = (): Tensor => parameter.device.zeros(parameter.shape).keep();
      this.slots.set(name, { parameter, mean: zeros(), variance: zeros(), steps: 0 });
    }
  }

  /** Updates, in place, the parameters that have a gradient. Returns the norm before clipping. */
  step(grads: NamedTensors, learningRate = this.options.learningRate ?? 1e-3): Tensor {
    const {
      betas: [beta1, beta2] = [0.9, 0.999],
      epsilon = 1e-8,
      weightDecay = 0.01,
    } = this.options;
    const { decays = () => true, maxGradientNorm = 0 } = this.options;
    if (!(learningRate >= 0 && learningRate < Infinity)) {
      throw new Error(
        `AdamW: learningRate must be a number of at least 0, but is ${learningRate}.`,
      );
    }
    const updates = Object.entries(grads).map(([name, gradient]) => {
      const slot = this.slots.get(name);
      if (!slot || !sameShape(gradient.shape, slot.parameter.shape)) {
        throw mismatch('AdamW', `a parameter "${name}" with the shape of its gradient`, {
          gradient,
          parameter: slot?.parameter ?? 'missing',
        });
      }
      return { name, gradient, slot };
    });
    if (updates.length === 0)
      throw new Error('AdamW: got no gradients; pass the `grads` of gradients().');
    // The step count is a number on the host, which a replay would not advance.
    updates[0].gradient.device.expectRunning('AdamW');
    return scope(() => {
      const norm = sqrt(squaredNorm(updates.map(({ gradient }) => gradient)));
      for (const { name, gradient, slot } of updates) {
        const { parameter, mean, variance } = slot;
        willOverwrite('AdamW', parameter);
        slot.steps++;
        update({
          gradient,
          norm,
          mean,
          variance,
          out: parameter,
          fault: parameter.device.fault,
          size: parameter.size,
          maxNorm: maxGradientNorm < Infinity ? maxGradientNorm : 0,
          shrink: decays(name, parameter) ? 1 - learningRate * weightDecay : 1,
          meanRate: 1 - beta1,
          varianceRate: 1 - beta2,
          stepSize: learningRate / (1 - beta1 ** slot.steps),
          deviationScale: 1 / Math.sqrt(1 - beta2 ** slot.steps),
          epsilon,
        });
      }
      return norm;
    });
  }

  /** `<name>.exp_avg`, `<name>.exp_avg_sq` and `<name>.step` for each parameter, as in PyTorch. */
  async saveState(): Promise<HostTensors> {
    const steps = this.steps();
    return { ...(await readTensors(this.moments())), ...steps };
  }

  loadState(state: HostTensors): void {
    const moments = this.moments();
    expectSameTensors({ ...moments, ...this.steps() }, state, 'optimiser');
    for (const [name, moment] of Object.entries(moments)) moment.write(state[name].data);
    for (const [name, slot] of this.slots) slot.steps = state[`${name}.step`].data[0];
  }

  dispose(): void {
    for (const moment of Object.values(this.moments())) moment.dispose();
  }

  private moments(): NamedTensors {
    return Object.fromEntries(
      [...this.slots].flatMap(([name, { mean, variance }]) => [
        [`${name}.exp_avg`, mean],
        [`${name}.exp_avg_sq`, variance],
      ]),
    );
  }

  private steps(): HostTensors {
    return Object.fromEntries(
      [...this.slots].map(([name, { steps }]) => [
        `${name}.step`,
        { shape: [], data: Int32Array.of(steps) },
      ]),
    );
  }
}
