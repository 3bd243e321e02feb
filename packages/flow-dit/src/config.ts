import { codecSchema } from '@dyad/rvq-vae';
import * as z from 'zod';
import { BODY_WIDTH, PART_WIDTHS } from './body.js';

const count = z.int().positive();
const chance = z.number().min(0).max(1);
const weight = z.number().nonnegative();

const anyCondition = {
  /** Columns of the track. */
  width: count,
  /** Widths of the groups of columns that can be given apart. All are one group by default. */
  parts: z.array(count).optional(),
  /** Guidance strengthens it. Otherwise both branches see it, and it is followed as given. */
  guided: z.boolean().optional(),
  /** Each block attends to it, where by default it is added to the input (Table 15). */
  attended: z.boolean().optional(),
  /** The chance that a training crop lacks it, whatever else it lacks. */
  dropout: chance.lt(1),
  /** Training hides this share of its frames, in runs that are `run` frames long on average. */
  temporalDrop: z.strictObject({ rate: chance.lt(1), run: count }).optional(),
};

const conditionSchema = z
  .discriminatedUnion('kind', [
    z.strictObject({ kind: z.literal('values'), ...anyCondition }),
    /** Every column looks up one shared table of `entries` vectors, each `dim` wide. */
    z.strictObject({ kind: z.literal('tokens'), ...anyCondition, entries: count, dim: count }),
    z.strictObject({
      kind: z.literal('levels'),
      ...anyCondition,
      buckets: count.min(2),
      /** [width][buckets - 1], rising. If absent, training fits them as the corpus's quantiles. */
      thresholds: z.array(z.array(z.number())).optional(),
    }),
  ])
  .refine(
    ({ parts, width }) => !parts || parts.reduce((sum, part) => sum + part, 0) === width,
    'its parts do not add up to its width',
  )
  .refine(
    (spec) =>
      spec.kind !== 'levels' ||
      !spec.thresholds ||
      (spec.thresholds.length === spec.width &&
        spec.thresholds.every(
          (row) => row.length === spec.buckets - 1 && row.every((x, i) => !i || x >= row[i - 1]),
        )),
    'each column needs a rising list of thresholds, one fewer than the buckets',
  );

/** The kind, and perhaps the width, that some tracks have by their nature. */
const FIXED_FORMS: Record<string, [kind: string, width?: number]> = {
  speech: ['values'],
  ownSpeech: ['values'],
  speechTokens: ['tokens'],
  ownSpeechTokens: ['tokens'],
  partnerBody: ['values', BODY_WIDTH],
  partnerFace: ['values'],
  body: ['values', BODY_WIDTH],
  face: ['values'],
  headRotation: ['values', 3],
  head: ['levels', 3],
  arms: ['levels', 1],
  brows: ['levels', 1],
  mouth: ['levels', 1],
  gaze: ['levels', 2],
  gesture: ['values', BODY_WIDTH],
  gestureCodes: ['tokens'],
};

/** Whether a condition is a recording's curve as it stands, and not something that dyad works out. */
export const isCurve = (name: string): boolean => !Object.hasOwn(FIXED_FORMS, name);

export const samplingSchema = z.strictObject({
  steps: count.max(1000),
  /** 1 is no guidance, and half the work. */
  guidance: weight.max(20),
  solver: z.enum(['euler', 'midpoint']),
});

export const flowSchema = z
  .strictObject({
    /** Both make the joint model. Either alone, with the other as a condition, makes a cascade. */
    generates: z.array(z.enum(['face', 'body'])).min(1),
    /** How many face values there are, and where among them the head's three angles start. */
    face: z.strictObject({ width: count, headRotation: z.int().nonnegative() }).optional(),
    /** Of every track. Motion at any other rate is interpolated. */
    fps: count,
    /** The length of a training crop and of a window, and how much of it repeats the last window. */
    frames: count,
    overlap: count.min(4),

    layers: count,
    width: count,
    heads: count,
    /** Of the SwiGLU layers. */
    hidden: count,
    timeWidth: count.multipleOf(2),
    /** How many frames to either side attention sees. All of them by default. */
    selfReach: z.int().nonnegative().optional(),
    crossReach: z.int().nonnegative().optional(),
    /** A network narrower than its features cannot carry their noise, and predicts the sample. */
    predicts: z.enum(['velocity', 'sample']),

    /** The name of the `SpeechTower` that the speech conditions come from. */
    speechTower: z.string(),
    /** Which weights that tower had, as `dyad data prepare` notes them so that the command finds them again. */
    speechWeights: z.record(z.string(), z.unknown()).optional(),
    /** By the name of the track that each reads. */
    conditions: z.record(z.string().regex(/^[a-z][A-Za-z0-9]*$/), conditionSchema),
    /** Turns gestures into the condition `gestureCodes`. */
    codec: codecSchema.optional(),
    /** Seconds over which a signal is averaged before its change is taken, and the change after. */
    dynamism: z.strictObject({ smoothing: weight, span: weight }),

    sigmaMin: weight.lt(1),
    /** Above 1, training and sampling spend more of their steps near noise. */
    timeShift: z.number().positive(),
    /** The chance that a training crop lacks all guided conditions. */
    dropout: chance.lt(1),
    /** The share of crops into which a gesture is spliced, when training is given any. */
    splices: chance,
    /** In the loss: of the fingers' channels, and of the error's change from frame to frame. */
    handWeight: weight,
    changeWeight: weight,

    /** How it samples unless it is told otherwise. */
    sampling: samplingSchema,
    /** Until this time of the flow, what a gesture gives is carried straight towards it. */
    steering: chance.lt(1).optional(),
    /** The level that it plays at unless it is told otherwise. Without one, it chooses. */
    expressivity: chance.optional(),
  })
  .superRefine((config, context) => {
    const { generates, conditions, face } = config;
    const expect = (holds: unknown, field: string, message: string): void => {
      if (!holds) context.addIssue({ code: 'custom', path: [field], message });
    };
    expect(
      config.width % (2 * config.heads) === 0,
      'heads',
      'each needs an even share of the width',
    );
    expect(2 * config.overlap <= config.frames, 'overlap', 'it is more than half a window');
    expect(new Set(generates).size === generates.length, 'generates', 'it repeats itself');
    const usesFace = generates.includes('face') || 'headRotation' in conditions;
    expect(face || !usesFace, 'face', 'the model uses face values, so give their width');
    expect(!face || face.headRotation + 3 <= face.width, 'face', 'the three angles do not fit');
    for (const [name, source] of Object.entries(CASCADED)) {
      const message = `"${name}" would show the model the ${source} that it generates`;
      expect(!(name in conditions && generates.includes(source)), 'conditions', message);
    }
    for (const [name, { kind, width }] of Object.entries(conditions)) {
      const [form, columns = width] = isCurve(name)
        ? [kind === 'levels' ? kind : 'values', 1]
        : FIXED_FORMS[name];
      const message = `"${name}" must be ${columns === width ? '' : `${columns} `}${form}`;
      expect(kind === form && width === columns, 'conditions', message);
    }
    for (const name of GESTURES) {
      const message = `"${name}" needs a model that generates the body`;
      expect(!(name in conditions) || generates.includes('body'), 'conditions', message);
    }
    expect(
      'gestureCodes' in conditions === !!config.codec,
      'codec',
      'a codec and the condition "gestureCodes" go together',
    );
    expect(Object.keys(conditions).length, 'conditions', 'there are none');
  });

export type Condition = z.infer<typeof conditionSchema>;
export type Sampling = z.infer<typeof samplingSchema>;
export type FlowConfig = z.infer<typeof flowSchema>;
export type Output = FlowConfig['generates'][number];

/** The conditions that an earlier model of a cascade supplies, and which of its outputs each reads. */
export const CASCADED = { body: 'body', face: 'face', headRotation: 'face' } as const;
/** The conditions that expressivity sets: each is how much something moves. */
export const DYNAMISMS = ['head', 'arms', 'brows', 'mouth', 'gaze'];
export const GESTURES = ['gesture', 'gestureCodes'];

export const partsOf = ({ parts, width }: Condition): number[] => parts ?? [width];

/** The widths of the groups of columns that a model generates, in order. */
export function outputParts({ generates, face }: FlowConfig): number[] {
  return generates.flatMap((output) => (output === 'body' ? PART_WIDTHS : [face?.width ?? 0]));
}

export function outputWidth({ face }: FlowConfig, output: Output): number {
  return output === 'body' ? BODY_WIDTH : (face?.width ?? 0);
}
