import { DYAPLEX_URL, FLOW_URL } from '@dyad/starter';
import type { GestureName } from '@dyad/flow-dit';
import type { Source } from './files.js';
import type { Both, Who } from './people.js';

export const STARTERS = { dyaplex: DYAPLEX_URL, flow: FLOW_URL };

export interface Cue {
  who: Who;
  name: GestureName;
  at: number;
}

export interface DyaPlexControls {
  kind: 'dyaplex';
  temperature: number;
  intensity: number;
}

/** Those that a checkpoint was not trained with are absent. */
export interface FlowControls {
  kind: 'flow';
  steps: number;
  guidance?: number;
  expressivity?: Both<number>;
  arousal?: Both<number>;
  valence?: Both<number>;
  gestures?: Cue[];
}

export type Controls = DyaPlexControls | FlowControls;

export interface Settings {
  model: Source;
  seed: number;
  controls: Controls;
}
