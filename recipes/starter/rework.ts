import { linkSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { listCorpus, readMotionFile } from '@dyad/dataset/node';
import { writeNpz, type Motion } from '@dyad/smplx';

/** Copies a corpus with the motions of A and B changed. The audio is linked, to save room. */
export async function reworkCorpus(
  corpus: string,
  out: string,
  change: (pair: Motion[]) => Motion[],
): Promise<void> {
  const people = ['a', 'b'];
  for (const source of await listCorpus(corpus)) {
    const folder = join(out, basename(source));
    mkdirSync(folder, { recursive: true });
    const pair = await Promise.all(people.map((who) => readMotionFile(join(source, `${who}.npz`))));
    change(pair).forEach((motion, i) => {
      writeFileSync(join(folder, `${people[i]}.npz`), writeNpz(motion));
      linkSync(join(source, `${people[i]}.wav`), join(folder, `${people[i]}.wav`));
    });
  }
}
