// For the flow model: the rehearsal corpus with a temperament for each person, from nearly still to
// sweeping, and a folder of made-up movements on which to practise following a gesture.
import { linkSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { listCorpus, readMotionFile } from '@dyad/dataset/node';
import { writeNpz } from '@dyad/smplx';
import { Dice } from './dice.js';
import { Clips } from './motion/clips.js';
import { makeDrill } from './motion/drills.js';
import { withTemperament } from './motion/temperament.js';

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
  for (const source of await listCorpus(join(values.corpus, split))) {
    const folder = join(values.out, split, basename(source));
    mkdirSync(folder, { recursive: true });
    for (const who of ['a', 'b']) {
      const motion = await readMotionFile(join(source, `${who}.npz`));
      writeFileSync(join(folder, `${who}.npz`), writeNpz(withTemperament(motion, stance, dice)));
      linkSync(join(source, `${who}.wav`), join(folder, `${who}.wav`));
    }
  }
}
