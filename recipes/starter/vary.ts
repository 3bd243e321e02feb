// For the flow model: the rehearsal corpus with a temperament for each person, from nearly still to
// sweeping, and a folder of made-up movements on which to practise following a gesture.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { writeNpz } from '@dyad/smplx';
import { Dice } from './dice.js';
import { Clips } from './motion/clips.js';
import { makeDrill } from './motion/drills.js';
import { withTemperament } from './motion/temperament.js';
import { reworkCorpus } from './rework.js';

const { values } = parseArgs({
  options: {
    gestures: { type: 'string', default: 'work/gestures' },
    corpus: { type: 'string', default: 'work/corpus' },
    out: { type: 'string', default: 'work/varied' },
    drills: { type: 'string', default: '1000' },
  },
});

const { stance } = await Clips.open(values.gestures);
const dice = new Dice(1);

mkdirSync(join(values.out, 'drills'), { recursive: true });
for (let index = 0; index < Number(values.drills); index++) {
  writeFileSync(join(values.out, 'drills', `${index}.npz`), writeNpz(makeDrill(stance, dice)));
}

for (const split of ['held-out', 'training']) {
  await reworkCorpus(join(values.corpus, split), join(values.out, split), (pair) =>
    pair.map((motion) => withTemperament(motion, stance, dice)),
  );
}
