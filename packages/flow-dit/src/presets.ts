import { codeParts, type CodecConfig } from '@dyad/rvq-vae';
import { prosody } from '@dyad/speech';
import { BODY_WIDTH, PART_WIDTHS } from './body.js';
import type { Condition, FlowConfig } from './config.js';

const DROPOUT = 0.2;
export const EMOTION_BUCKETS = 12;

const values = (width: number): Condition => ({ kind: 'values', width, dropout: DROPOUT });
const dynamism = (width: number): Condition => ({
  kind: 'levels',
  width,
  buckets: 8,
  dropout: DROPOUT,
});
const emotion = (): Condition => ({
  kind: 'levels',
  width: 1,
  buckets: EMOTION_BUCKETS,
  thresholds: [
    Array.from({ length: EMOTION_BUCKETS - 1 }, (_, i) => (2 * (i + 1)) / EMOTION_BUCKETS - 1),
  ],
  dropout: DROPOUT,
});
const speechStates = (width: number): Condition => ({ ...values(width), guided: true, dropout: 0 });
const speechTokens = (speakers: number, codebooks: number, size: number): Condition => ({
  kind: 'tokens',
  width: speakers * codebooks,
  entries: codebooks * size,
  dim: 256,
  guided: true,
  dropout: 0,
});

/** What the widths of the usual conditions depend on. */
export interface Sizes {
  /** Of the speech tower's states. */
  speechWidth?: number;
  /** How many of each speaker's token codebooks are read, and the codes in each. */
  codebooks?: number;
  codebookSize?: number;
  faceWidth?: number;
  codec?: CodecConfig;
}

/** The paper's conditions by name, to pick from. By default they fit `prosody` and a face of 137. */
export function usualConditions(sizes: Sizes = {}): Record<string, Condition> {
  const {
    speechWidth = prosody.width,
    codebooks = 1,
    codebookSize = 2048,
    faceWidth = 137,
  } = sizes;
  const { codec } = sizes;
  return {
    speech: speechStates(speechWidth),
    ownSpeech: speechStates(speechWidth),
    speechTokens: speechTokens(2, codebooks, codebookSize),
    ownSpeechTokens: speechTokens(1, codebooks, codebookSize),
    // When both people are generated, the first sees no partner.
    partnerBody: { ...values(BODY_WIDTH), guided: true, dropout: 0.4 },
    partnerFace: { ...values(faceWidth), guided: true, dropout: 0.4 },
    body: values(BODY_WIDTH),
    face: values(faceWidth),
    headRotation: values(3),
    arousal: emotion(),
    valence: emotion(),
    head: dynamism(3),
    arms: dynamism(1),
    brows: dynamism(1),
    mouth: dynamism(1),
    gaze: dynamism(2),
    // Runs, where the paper drops single frames, since a gesture is given as one.
    gesture: {
      ...values(BODY_WIDTH),
      parts: PART_WIDTHS,
      dropout: 0.8,
      temporalDrop: { rate: 0.6, run: 15 },
    },
    ...(codec && {
      gestureCodes: {
        kind: 'tokens',
        width: codeParts(codec).length,
        parts: codec.parts.map(({ stages }) => stages),
        entries: codeParts(codec).length * codec.codebookSize,
        dim: 32,
        dropout: 0.5,
        temporalDrop: { rate: 0.4, run: 15 },
      },
    }),
  };
}

function presets(): Record<'paper' | 'starter', FlowConfig> {
  const { speech, speechTokens, partnerBody, head, arms, gesture } = usualConditions();
  const matching = { sigmaMin: 1e-4, dropout: DROPOUT };
  return {
    paper: {
      generates: ['face', 'body'],
      face: { width: 137, headRotation: 128 },
      fps: 30,
      frames: 300,
      overlap: 60,
      layers: 12,
      width: 1024,
      heads: 16,
      hidden: 4096,
      timeWidth: 256,
      predicts: 'velocity',
      speechTower: 'mimi',
      conditions: { speechTokens },
      dynamism: { smoothing: 0.3, span: 0 },
      ...matching,
      timeShift: 1,
      splices: 0,
      handWeight: 1,
      changeWeight: 0,
      sampling: { steps: 100, guidance: 1.5, solver: 'euler' },
    },
    starter: {
      generates: ['body'],
      fps: 15,
      frames: 64,
      overlap: 20,
      layers: 4,
      width: 256,
      heads: 8,
      hidden: 448,
      timeWidth: 64,
      predicts: 'sample',
      speechTower: 'prosody',
      conditions: { speech, partnerBody, head, arms, gesture },
      // A span of many turns leaves it to the speech to say when the movement comes.
      dynamism: { smoothing: 0.2, span: 40 },
      ...matching,
      timeShift: 4,
      splices: 0.3,
      handWeight: 0.2,
      changeWeight: 3,
      sampling: { steps: 10, guidance: 1.5, solver: 'euler' },
      steering: 0.55,
      expressivity: 0.5,
    },
  };
}

export const FLOW_PRESETS = /* @__PURE__ */ presets();
