import { mkdir, writeFile } from 'node:fs/promises';
import { createDevice, type TrainingOptions } from '@dyad/core-tensor/node';
import { animate, prepareExample, PRESETS, tokenise, trainDyaPlex } from '@dyad/dyaplex';
import { trainCodec } from '@dyad/rvq-vae';
import { JOINT, POSE_SIZE, type Motion } from '@dyad/smplx';
import { converse } from './corpus.js';

// The starter's design, cut down to one joint and one block.
const parts = [{ name: 'elbow', joints: [JOINT.left_elbow], stages: 1 }];
const sizes = { blocks: 1, width: 32, headDim: 8, hidden: 64 };
const config = {
  codec: { ...PRESETS.starter.codec, parts, width: 16, codeDim: 4, codebookSize: 8 },
  tower: { ...PRESETS.starter.tower, ...sizes, motionWindow: 8, speechWindow: 3 },
};
const schedule = (name: string): TrainingOptions => ({
  steps: 600,
  reportEvery: 200,
  batch: 8,
  frames: 10,
  learningRate: 0.01,
  seed: 0,
  data: 'made-up conversations',
  async onReport({ step, heldOutLoss, checkpoint }) {
    console.log(`${name}, step ${step}: held-out loss ${heldOutLoss.toFixed(3)}`);
    await writeFile(`out/${name}.safetensors`, checkpoint);
  },
});
const device = await createDevice({ kind: 'wasm' });
await mkdir('out', { recursive: true });

// 1. Conversations become features of motion and of speech. The first is held out.
const examples = [];
for (let seed = 0; seed < 10; seed++) examples.push(await prepareExample(converse(seed), config));

// 2. The codec learns to write motion as tokens.
const [heldOut, ...training] = examples.map((example) => example.motion);
const clips = { training: training.flat(), heldOut };
const codec = await trainCodec(device, config.codec, clips, schedule('codec'));

// 3. The tower learns which tokens go with the speech.
const passages = [];
for (const example of examples) passages.push(await tokenise(example, codec));
const corpus = { training: passages.slice(1), heldOut: passages.slice(0, 1) };
const model = await trainDyaPlex(codec, config.tower, corpus, schedule('dyaplex'));

// 4. It hears a new conversation, and moves both people.
const truth = converse(10);
const made = await animate(
  model,
  { a: truth.a.audio, b: truth.b.audio },
  { fps: 25, temperature: 0 },
);
for (const who of ['a', 'b'] as const) {
  console.log(`\n${who.toUpperCase()} by the rule   ${plotElbow(truth[who].motion)}`);
  console.log(`${who.toUpperCase()} by the model  ${plotElbow(made[who])}`);
}

/** The left elbow's bend, as a bar for every sixth frame. */
function plotElbow({ rotations, frames }: Motion): string {
  return Array.from({ length: frames / 6 }, (_, i) => {
    const bend = 2 * Math.asin(rotations[6 * i * POSE_SIZE + 4 * JOINT.left_elbow + 2]);
    return '▁▂▃▄▅▆▇█'[Math.round(7 * Math.min(1, Math.abs(bend) / 1.5))];
  }).join('');
}
