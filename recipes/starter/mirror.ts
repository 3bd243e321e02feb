// For DyaPlex: copies composed conversations, with postures that each person takes from the other.
import { parseArgs } from 'node:util';
import { Dice } from './dice.js';
import { Clips } from './motion/clips.js';
import { toMotion, toPoses } from './motion/pose.js';
import { addPostures } from './motion/postures.js';
import { reworkCorpus } from './rework.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    gestures: { type: 'string', default: 'work/gestures' },
    seed: { type: 'string', default: '1' },
  },
});
const [corpus, out] = positionals;

const { stance } = await Clips.open(values.gestures);
const dice = new Dice(Number(values.seed));

await reworkCorpus(corpus, out, (pair) => {
  const people = pair.map((motion) => toPoses(motion, stance));
  addPostures(people, dice);
  return people.map((poses) => toMotion(poses, stance));
});
