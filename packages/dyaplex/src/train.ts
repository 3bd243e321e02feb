import {
  cropDrawer,
  Initializer,
  inPieces,
  mul,
  train,
  type Piece,
  type Random,
  type TrainingOptions,
} from '@dyad/core-tensor';
import { expectSameCodec, parseConfig, type Codec } from '@dyad/rvq-vae';
import { dyaplexSchema, type TowerConfig } from './config.js';
import { WITHHELD, type CodeSlot } from './layout.js';
import { countSupervised, slicePassage, teacherForce, type Passage } from './loss.js';
import { DyaPlex } from './model.js';

/** A conversation that stays on disk, and gives a crop at a time. */
export interface StoredPassage {
  frames: number;
  slice(start: number, frames: number): Passage;
}

type Passages = readonly (Passage | StoredPassage)[];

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
  corpus: { training: Passages; heldOut: Passages },
  options: TrainingOptions,
): Promise<DyaPlex> {
  const { batch, microBatch, frames, seed, data } = options;
  const batchDrawer = (passages: Passages): ((random: Random) => Passage[]) => {
    const drawCrop = cropDrawer(
      passages.map((passage) => passage.frames),
      frames,
    );
    return (random) =>
      Array.from({ length: batch }, () => {
        const { index, start } = drawCrop(random);
        const passage = passages[index];
        return 'slice' in passage
          ? passage.slice(start, frames)
          : slicePassage(passage, start, frames);
      });
  };
  const [drawTraining, drawHeldOut] = [corpus.training, corpus.heldOut].map(batchDrawer);

  const codecState = await codec.saveState();
  if (options.resume) expectSameCodec(options.resume, codecState);
  const config = parseConfig(dyaplexSchema, { codec: codec.config, tower });
  const model = new DyaPlex(new Initializer(codec.device, seed), config, data);
  const { layout } = model.tower;
  try {
    model.codec.loadState(codecState);
    await train<Piece<Passage>>(
      {
        kind: 'dyaplex',
        config,
        model,
        parameters: model.tower.parameters(),
        weightDecay: 0.1,
        draw(random, side) {
          const crops =
            side === 'heldOut'
              ? drawHeldOut(random)
              : drawTraining(random).map((crop) => withholdPartner(crop, layout.slots, random));
          return inPieces(crops, microBatch, (crop) => countSupervised(layout, crop));
        },
        loss: ({ crops, share }) => mul(teacherForce(model, crops).loss, share),
      },
      options,
    );
    return model;
  } catch (error) {
    model.dispose();
    throw error;
  }
}
