// `--model` and its controls as one function from voices to motion, whichever kind of model it names.
import { fileURLToPath } from 'node:url';
import { decodeCheckpoint, type Device, type DeviceKind } from '@dyad/core-tensor';
import { animate, DyaPlex, speechTowerFor, type AnimateOptions } from '@dyad/dyaplex';
import { Adapter, animateFlow, directionFrom, FlowModel, type Direction } from '@dyad/flow-dit';
import type { Motion } from '@dyad/smplx';
import type { ChunkedVoices, Voices } from '@dyad/speech';
import { DYAPLEX_URL, FLOW_URL } from '@dyad/starter';
import { readAs } from './errors.js';
import { readMotionFolder } from './flow/config.js';
import { controlOptions, readDirections, type ControlOptions } from './flow/controls.js';
import { readMotionOptions, type MotionFlags } from './motion-files.js';
import { refuseOptions, withDevice } from './options.js';

export interface ModelOptions extends ControlOptions, MotionFlags {
  model: string;
  partner?: string;
  device: DeviceKind;
}

export type Take = Pick<AnimateOptions, 'seed' | 'partner' | 'onProgress'>;

/** It reads `voices` once. An adapter, which goes first, reads `again`. */
export type Animator = (
  voices: Voices | ChunkedVoices,
  take: Take,
  again?: Voices | ChunkedVoices,
) => Promise<{ a: Motion; b: Motion }>;

const STARTERS = new Map([
  ['dyaplex', DYAPLEX_URL],
  ['flow', FLOW_URL],
]);

/** A starter's name stands for its file. */
export function checkpointPath(name: string): string {
  const starter = STARTERS.get(name.toLowerCase());
  return starter ? fileURLToPath(starter) : name;
}

export function withAnimator(
  options: ModelOptions,
  use: (animator: Animator, device: Device) => Promise<void>,
): Promise<void> {
  return withDevice(options.device, async (device) => {
    const model = await readAs(checkpointPath(options.model), (bytes) => {
      const { kind } = decodeCheckpoint(bytes);
      if (kind === 'flow') return FlowModel.load(device, bytes);
      if (kind !== 'dyaplex')
        throw new Error(
          `The checkpoint holds a "${kind}" model: pass a "dyaplex" or a "flow" checkpoint.`,
        );
      const loaded = DyaPlex.load(device, bytes);
      speechTowerFor(loaded.config.tower);
      return loaded;
    });
    if (model instanceof FlowModel) return use(await flowAnimator(model, options), device);
    refuseOptions(
      options,
      controlOptions(),
      'is for a flow model, and DyaPlex has no such control; pass --model flow, or leave it out',
    );
    return use((voices, take) => animate(model, voices, take), device);
  });
}

async function flowAnimator(first: FlowModel, options: ModelOptions): Promise<Animator> {
  const { device } = first;
  const { steps, guidance, solver } = options;
  const models = [first];
  if (options.cascade)
    models.push(await readAs(options.cascade, (bytes) => FlowModel.load(device, bytes)));
  if (!models.some(({ config }) => config.generates.includes('body'))) {
    throw new Error(
      `${options.model} generates only a face; add a model for the body with --cascade.`,
    );
  }
  if (options.vocabulary && !options.adapter)
    throw new Error('--vocabulary is for an adapter; pass --adapter too.');
  const adapter =
    options.adapter && (await readAs(options.adapter, (bytes) => Adapter.load(device, bytes)));
  const conditions = models.flatMap(({ config }) => Object.keys(config.conditions));
  const unheeded =
    adapter &&
    (['arousal', 'valence', 'gestures'] as const).find(
      (name) =>
        adapter.config[name] && !conditions.some((own) => own.startsWith(name.replace(/s$/, ''))),
    );
  if (unheeded) {
    throw new Error(
      `${options.adapter} predicts ${unheeded}, and the model was not trained with ${unheeded}; use a pair that match.`,
    );
  }
  const vocabulary = options.vocabulary
    ? await readMotionFolder(options.vocabulary, await readMotionOptions(options))
    : {};
  const given = await readDirections(options, options.partner === undefined);

  return async (voices, take, again = voices) => {
    const direct = async (who: 'a' | 'b'): Promise<Direction> => {
      if (!adapter || (who === 'a' && take.partner)) return given[who];
      const predicted = directionFrom(
        await adapter.predict(again, who),
        adapter.config,
        vocabulary,
      );
      return { ...predicted, ...given[who] };
    };
    const [a, b] = [await direct('a'), await direct('b')];
    return animateFlow(models, voices, { ...take, a, b, steps, guidance, solver });
  };
}
