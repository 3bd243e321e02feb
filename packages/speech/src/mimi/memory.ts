import { scope, type Device, type Tensor, type TensorData } from '@dyad/core-tensor';

/** A layer with a stream's past bound in: [batch, time, in] -> [batch, time', out]. */
export type Step = (x: Tensor) => Tensor;

export const chain =
  (...steps: Step[]): Step =>
  (input) =>
    steps.reduce((x, step) => scope(() => step(x)), input);

export interface StepSizes {
  /** Voices that pass through side by side. 1 by default. */
  batch?: number;
  /** The most frames in one step. 1 by default. */
  frames?: number;
}

interface State {
  reset(): void;
  dispose(): void;
}

/** All that one stream remembers. Layers keep nothing themselves, so a reset cannot miss any. */
export class Memory {
  readonly batch: number;
  readonly frames: number;
  private readonly states: State[] = [];

  constructor(
    readonly device: Device,
    { batch = 1, frames = 1 }: StepSizes,
  ) {
    for (const [name, size] of Object.entries({ batch, frames })) {
      if (!Number.isInteger(size) || size < 1) {
        throw new Error(`Mimi's ${name} must be an integer of at least 1, but is ${size}.`);
      }
    }
    this.batch = batch;
    this.frames = frames;
  }

  hold<Held extends State>(state: Held): Held {
    this.states.push(state);
    return state;
  }

  /** A tensor that holds `initial` at the start, and after a reset. */
  variable(initial: TensorData): Tensor {
    const value = this.device.tensor(initial).keep();
    this.hold({ reset: () => value.write(initial), dispose: () => value.dispose() });
    return value;
  }

  reset(): void {
    for (const state of this.states) state.reset();
  }

  dispose(): void {
    for (const state of this.states) state.dispose();
  }
}
