import {
  cropDrawer,
  Initializer,
  train,
  type Random,
  type TrainingOptions,
} from '@dyad/core-tensor';
import { expectSameCodec, parseConfig, type Codec } from '@dyad/rvq-vae';
import { dyaplexSchema, type TowerConfig } from './config.js';
import { WITHHELD, type CodeSlot } from './layout.js';
import { slicePassage, teacherForce, type Passage } from './loss.js';
import { DyaPlex } from './model.js';

/** How often training hides the whole partner, as without a camera, or their legs, as at a desk. */
const WITHHOLD_ALL = 0.1;
const WITHHOLD_LEGS = 0.1;

function withholdPartner(passage: Passage, slots: readonly CodeSlot[], random: Random): Passage {
  const draw = random.next();
  slots.forEach(({ legs }, slot) => {
    if (draw >= WITHHOLD_ALL + (legs ? WITHHOLD_LEGS : 0)) return;
    for (let i = slot; i < passage.codes.length; i += 2 * slots.length) passage.codes[i] = WITHHELD;
  });
  return passage;
}

/** Trains a new motion tower on conversations that `codec` tokenised. The codec stays as it is. */
export async function trainDyaPlex(
  codec: Codec,
  tower: TowerConfig,
  corpus: { training: readonly Passage[]; heldOut: readonly Passage[] },
  options: TrainingOptions,
): Promise<DyaPlex> {
  const { batch, frames, seed, data } = options;
  const batchDrawer = (passages: readonly Passage[]): ((random: Random) => Passage[]) => {
    const drawCrop = cropDrawer(
      passages.map((passage) => passage.frames),
      frames,
    );
    return (random) =>
      Array.from({ length: batch }, () => {
        const { index, start } = drawCrop(random);
        return slicePassage(passages[index], start, frames);
      });
  };
  const [drawTraining, drawHeldOut] = [corpus.training, corpus.heldOut].map(batchDrawer);

  const codecState = await codec.saveState();
  if (options.resume) expectSameCodec(options.resume, codecState);
  const config = parseConfig(dyaplexSchema, { codec: codec.config, tower });
  const model = new DyaPlex(new Initializer(codec.device, seed), config, data);
  const { slots } = model.tower.layout;
  try {
    model.codec.loadState(codecState);
    await train(
      {
        kind: 'dyaplex',
        config,
        model,
        parameters: model.tower.parameters(),
        weightDecay: 0.1,
        loss: (random) => {
          const passages = drawTraining(random).map((crop) => withholdPartner(crop, slots, random));
          return teacherForce(model, passages).loss;
        },
        heldOutLoss: (random) => teacherForce(model, drawHeldOut(random)).loss,
      },
      options,
    );
    return model;
  } catch (error) {
    model.dispose();
    throw error;
  }
}
