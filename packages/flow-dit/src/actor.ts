// One generated person, a window at a time.
import { Random } from '@dyad/core-tensor';
import { outputWidth, type FlowConfig, type Sampling } from './config.js';
import { drawNoise } from './crops.js';
import type { Cues } from './direction.js';
import { movementTracks } from './examples.js';
import { sampleWindow } from './flow.js';
import type { Hearing, Listener } from './hearing.js';
import type { FlowModel } from './model.js';
import {
  ease,
  pasteTrack,
  pickColumns,
  sliceTrack,
  type Span,
  type Track,
  type Tracks,
} from './tracks.js';

/** One model of a cascade, and what it is told of one person. */
export interface Role {
  model: FlowModel;
  cues: Cues;
  sampling: Sampling;
}

interface Stage extends Role {
  hearings: Map<string, Hearing>;
  /** The window before. */
  last?: { noise: Track; features: Track };
}

/**
 * How strongly each frame of a window is drawn to the last window's. The overlap's first quarter is
 * kept, which shows the model where the body is going. The pull then fades, so that the two agree
 * at one end and the new window is free at the other, where the last could not see ahead.
 */
function overlapPull({ frames, overlap }: FlowConfig): number[] {
  // Interpolation has already used the first two frames.
  const kept = Math.max(2, Math.round(overlap / 4));
  return Array.from({ length: frames }, (_, frame) =>
    ease((overlap - frame) / (overlap - kept + 1)),
  );
}

export class Actor {
  private readonly random: Random;
  private readonly stages: Stage[];

  /** `listener` has been told of the roles' models, in their order. */
  constructor(
    roles: readonly Role[],
    seed: number,
    person: number,
    readonly listener: Listener,
  ) {
    this.random = new Random(seed, person);
    this.stages = roles.map((role, i) => ({ ...role, hearings: listener.hearings[i] }));
  }

  /** The next window's `body` and `face`, as far as the models make them, given the partner's. */
  async act(span: Span, partner: Tracks): Promise<Tracks> {
    const made: Tracks = {};
    for (const stage of this.stages) {
      const { model, cues, hearings, sampling, last } = stage;
      const { config } = model;
      const hop = config.frames - config.overlap;
      const known = movementTracks(made, partner, config);
      for (const [name, trackOver] of cues) known[name] = trackOver(span);
      for (const [name, hearing] of hearings) {
        known[name] = hearing.track(span);
        hearing.forgetBefore(span.start + hop, span.fps);
      }
      const noise = drawNoise(span.frames, model.normaliser.mean.size, this.random);
      // A frame has the same noise in both its windows, so that they set out to make the same thing.
      if (last) pasteTrack(noise, last.noise, -hop);
      const anchor = last && {
        track: sliceTrack(last.features, hop, span.frames),
        pull: overlapPull(config),
      };
      const features = await sampleWindow(model, noise, known, sampling, anchor);
      stage.last = { noise, features };
      let column = 0;
      for (const output of config.generates) {
        const width = outputWidth(config, output);
        made[output] = pickColumns(features, column, width);
        column += width;
      }
    }
    return made;
  }
}
