import { add } from './ops/arithmetic/arithmetic.js';
import { detach } from './ops/layout/layout.js';
import { rerun } from './recompute.js';
import { scope } from './scope.js';
import { activeTape, versionOf, withTape, type Tape } from './tape.js';
import { Tensor } from './tensor.js';

export type NamedTensors = Record<string, Tensor>;

/**
 * Runs `forward` and differentiates its loss: the tensor that it returns, or the `loss` of the
 * object that it returns. `grads` leaves out parameters on which the loss does not depend.
 * `recompute` is gradient checkpointing: see `recomputable`.
 */
export function gradients<Value extends Tensor | { loss: Tensor }>(
  parameters: NamedTensors,
  forward: () => Value,
  { recompute = false }: { recompute?: boolean } = {},
): { value: Value; grads: NamedTensors } {
  if (activeTape())
    throw new Error('gradients: calls cannot be nested; take one gradient at a time.');
  return scope(() => {
    const tracked = new Set(Object.values(parameters));
    const tape: Tape = { entries: [], tracked, recomputes: recompute };
    const value = withTape(tape, forward);
    const loss = value instanceof Tensor ? value : value.loss;
    if (loss.size !== 1) {
      throw new Error(`gradients: the loss must be one number, but is ${loss}; take its mean().`);
    }
    if (!tape.tracked.has(loss)) {
      throw new Error(
        'gradients: the loss depends on none of the parameters; compute it from them inside the callback.',
      );
    }
    const found = backward(tape, new Map([[loss, loss.device.full(loss.shape, 1)]]));
    const grads: NamedTensors = {};
    for (const [name, parameter] of Object.entries(parameters)) {
      const gradient = found.get(parameter);
      if (gradient) grads[name] = gradient;
    }
    return { value, grads };
  });
}

/** Walks the tape backwards, freeing each gradient as soon as it has been passed on. */
function backward(tape: Tape, pending: Map<Tensor, Tensor>): Map<Tensor, Tensor> {
  for (const entry of tape.entries.toReversed()) {
    const { inputs, output, version } = entry;
    const dy = pending.get(output);
    if (!dy) continue;
    if (versionOf(inputs) !== version) {
      const name = 'name' in entry ? entry.name : 'recomputable';
      throw new Error(
        `gradients: an input of ${name} was overwritten before the backward pass; write after gradients() returns.`,
      );
    }
    pending.delete(output);
    if ('run' in entry) {
      // Sums build up in `pending` in the usual order, so the gradients are the same to the bit.
      scope(() => {
        const again = rerun(entry, tape);
        return backward(again.tape, pending.set(again.output, dy));
      });
      continue;
    }
    scope(() => {
      const rules = entry.gradient(dy, output);
      return Object.entries(inputs).map(([key, input]) => {
        const rule = rules[key];
        if (!input || !rule || !tape.tracked.has(input)) return undefined;
        const earlier = pending.get(input);
        // A rule may return `dy` itself, so each input gets a handle of its own.
        const total = earlier ? add(earlier, rule()) : detach(rule());
        earlier?.dispose();
        pending.set(input, total);
        return total;
      });
    });
    dy.dispose();
  }
  return pending;
}
