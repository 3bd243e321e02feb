// Step 2: composes the rehearsal corpus, as conversation folders under `training/` and `held-out/`.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { encodeWav, paddedSlice, SAMPLE_RATE } from '@dyad/audio';
import { plantFeet, writeNpz } from '@dyad/smplx';
import { Dice } from './dice.js';
import { Clips } from './motion/clips.js';
import { addGestures } from './motion/gestures.js';
import { createPose, FPS, toMotion } from './motion/pose.js';
import { addResponses, type Person } from './motion/responses.js';
import { readRepertoire } from './motion/strokes.js';
import { addSway, readSways } from './motion/sway.js';
import { HELD_OUT_CALLS, VOICES } from './sources.js';
import { findCues } from './speech/cues.js';
import { improvise } from './speech/dialogue.js';
import { record, transpose } from './speech/recording.js';
import { listCalls, readCall, readVoice, voiceOf, type Side, type Voice } from './speech/voices.js';

const { values } = parseArgs({
  options: {
    gestures: { type: 'string', default: 'work/gestures' },
    calls: { type: 'string', default: 'work/calls' },
    voices: { type: 'string', default: 'work/voices' },
    out: { type: 'string', default: 'work/corpus' },
    training: { type: 'string', default: '720' },
    'held-out': { type: 'string', default: '24' },
    seed: { type: 'string', default: '1' },
  },
});

const clips = await Clips.open(values.gestures);
const repertoire = await readRepertoire(clips);
const sways = await readSways(clips);
console.error(`${repertoire.strokes.length} strokes, ${repertoire.fingers.length} with fingers`);

/** A recorded call as it was, or a minute of dialogue between two synthetic or recorded voices. */
function speak(calls: [Side, Side][], synthetic: Voice[], dice: Dice): Side[] {
  const voice = (): Voice =>
    dice.chance(0.5) ? dice.pick(synthetic) : voiceOf(dice.pick(dice.pick(calls)));
  if (dice.chance(0.2)) {
    const percent = Math.round(dice.between(-12, 12));
    const sides = dice.pick(calls).map((side) => transpose(side, percent));
    return dice.chance(0.5) ? sides : sides.reverse();
  }
  const percent = Math.round(dice.between(-15, 15));
  return improvise([voice(), voice()], 60, dice).map((side) => transpose(side, percent));
}

function writeConversation(folder: string, sides: Side[], dice: Dice): void {
  const frames = Math.floor((sides[0].samples.length / SAMPLE_RATE) * FPS);
  const [a, b] = sides.map((side): Person => {
    const person = { poses: Array.from({ length: frames }, createPose), cues: findCues(side) };
    addSway(person.poses, sways, dice);
    addGestures(person.poses, person.cues, repertoire, dice);
    return person;
  });
  addResponses([a, b], dice);

  mkdirSync(folder, { recursive: true });
  record(sides, dice).forEach((samples, who) => {
    const motion = toMotion([a, b][who].poses, clips.stance);
    plantFeet(motion);
    const audio = paddedSlice(samples, 0, (frames * SAMPLE_RATE) / FPS);
    writeFileSync(join(folder, `${'ab'[who]}.npz`), writeNpz(motion));
    writeFileSync(join(folder, `${'ab'[who]}.wav`), encodeWav([audio]));
  });
}

for (const split of ['held-out', 'training'] as const) {
  const heldOut = split === 'held-out';
  const names = listCalls(values.calls).filter((name) => HELD_OUT_CALLS.includes(name) === heldOut);
  const calls = await Promise.all(names.map((name) => readCall(values.calls, name)));
  const synthetic = await Promise.all(
    VOICES.filter((voice) => voice.heldOut === heldOut).map(({ name }) =>
      readVoice(join(values.voices, name)),
    ),
  );
  for (let index = 0; index < Number(values[split]); index++) {
    const dice = new Dice(Number(values.seed) * 1e6 + 2 * index + Number(heldOut));
    const folder = join(values.out, split, String(index).padStart(4, '0'));
    writeConversation(folder, speak(calls, synthetic, dice), dice);
  }
}
