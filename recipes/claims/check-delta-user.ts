// A second opinion on the Δ-User of two runs of `dyad animate <corpus>`. Prints Markdown.
import { matchClips, readPositions } from '@dyad/dataset/node';
import { bodyFeatures, Moments } from '@dyad/metrics';
import { distancesOf, pseudoValues, swapTest, type Group } from './delta-user.js';
import { table, withMargin } from './markdown.js';

const PROTOCOL = { fps: 25, seconds: 20 };
/** Clips are left out and swapped in this many groups, so that the work does not grow with them. */
const GROUPS = 30;
const SWAPS = 199;

const folders = process.argv.slice(2);
if (folders.length !== 3) {
  console.error('error: Give three folders: the true run, the shuffled run and the reference.');
  process.exit(1);
}

const read = async (path: string): Promise<ReturnType<typeof bodyFeatures>> =>
  bodyFeatures(await readPositions(path, PROTOCOL));
const groups: Group[] = [];
const { clips } = await matchClips(folders[2], folders.slice(0, 2));
for (const [index, { name, reference, generated }] of clips.entries()) {
  if (!reference.partner) throw new Error(`${name} has no partner's motion in the reference.`);
  const partner = await read(reference.partner);
  groups[index % GROUPS] ??= {
    real: new Moments(),
    matched: new Moments(),
    shuffled: new Moments(),
  };
  const { real, matched, shuffled } = groups[index % GROUPS];
  real.add(partner.beside(await read(reference.agent)));
  matched.add(partner.beside(await read(generated[0].agent)));
  shuffled.add(partner.beside(await read(generated[1].agent)));
}

const whole = distancesOf(groups);
const allButOne = groups.map((left) => distancesOf(groups.filter((group) => group !== left)));
const statistics: Record<string, (distances: typeof whole) => number> = {
  'P-FD beside the real A, ×10⁻³': ({ matched }) => 1000 * matched,
  'P-FD beside a stranger, ×10⁻³': ({ shuffled }) => 1000 * shuffled,
  'Their difference, ×10⁻³': ({ matched, shuffled }) => 1000 * (shuffled - matched),
  'Δ-User, %': ({ matched, shuffled }) => 100 * (shuffled / matched - 1),
};
const rows = Object.entries(statistics).map(([title, of]) => [
  title,
  of(whole).toFixed(2),
  withMargin(pseudoValues(of(whole), allButOne.map(of)), 2),
]);
console.log(table([`${clips.length} clips`, 'Measured', 'By the jackknife'], rows));
console.log(
  `\nIn ${SWAPS} random swaps of the two runs, p = ${swapTest(groups, SWAPS).toFixed(3)}.`,
);
