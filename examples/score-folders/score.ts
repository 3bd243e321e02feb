import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Evaluation, formatResults, type Frames } from '@dyad/metrics';
import { load, type NpyArray } from 'npyjs';

const [generated = 'sample/candidate', reference = 'sample/reference', fps = '25'] =
  process.argv.slice(2);

/** Joint positions in metres, [frames, joints, 3]. */
const read = async (folder: string, name: string): Promise<Frames> =>
  (await load(await readFile(join(folder, name)))) as NpyArray<Float32Array>;

const evaluation = new Evaluation({ fps: Number(fps) });
for (const name of await readdir(generated)) {
  if (!/^[^.].*\.npy$/i.test(name)) continue;
  evaluation.add({
    name,
    reference: await read(reference, name),
    systems: [{ name: 'Generated', motion: await read(generated, name) }],
  });
}
console.log(formatResults(evaluation.results(), 'table'));
