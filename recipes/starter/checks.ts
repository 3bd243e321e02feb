// The checks that both starter models must pass, as a Markdown table.
import type { Motion } from '@dyad/smplx';
import type { Voices } from '@dyad/speech';
import { Dice } from './dice.js';
import { liveliness, mean, nodFit, soundness, strokeFit } from './measure.js';
import { HELD_OUT_CALLS, VOICES } from './sources.js';
import { findCues } from './speech/cues.js';
import { improvise } from './speech/dialogue.js';
import { bleed } from './speech/recording.js';
import { readCall, readVoice, type Side } from './speech/voices.js';

export type Animate = (voices: Voices, seed: number) => Promise<{ a: Motion; b: Motion }>;

export const printRow = (...cells: string[]): void => console.log(`| ${cells.join(' | ')} |`);

export function printHeader(...cells: string[]): void {
  printRow(...cells);
  printRow(...cells.map(() => '---'));
}

/** The mean, and its standard error. */
export function withError(values: number[]): string {
  const centre = mean(values);
  const error = Math.sqrt(mean(values.map((value) => (value - centre) ** 2)) / values.length);
  return `${centre.toFixed(4)} ± ${error.toFixed(4)}`;
}

/** Every measure of one generated person, by name. */
async function measurePeople(
  animate: Animate,
  sides: Side[],
  leak: number,
  seed: number,
): Promise<Record<string, number>[]> {
  const [a, b] = bleed(
    sides.map(({ samples }) => samples),
    leak,
  );
  const motion = await animate({ a, b }, seed);
  const cues = sides.map(findCues);
  return [motion.a, motion.b].map((own, who) => {
    const { talking, listening, roughness, stillest } = liveliness(own, sides[who].speech);
    const { footDrift, handClearance } = soundness(own);
    const shifted = (fit: (shift: number) => number): number => (fit(-1) + fit(1)) / 2;
    const strokes = (shift: number): number => strokeFit(own, cues[who], shift);
    const nods = (shift: number): number => nodFit(own, cues[1 - who], shift);
    return {
      'Arm speed, talking (deg/s)': talking,
      'Arm speed, listening (deg/s)': listening,
      'Talking over listening': talking / listening,
      Roughness: roughness,
      'Stillest two seconds (deg/s)': stillest,
      'Foot drift (mm)': 1000 * footDrift,
      'Hand clearance': handClearance,
      'Stroke fit, true audio (deg/s)': strokes(0),
      'Stroke fit, shifted 1 s': shifted(strokes),
      'Nod fit, true audio (deg/s)': nods(0),
      'Nod fit, shifted 1 s': shifted(nods),
    };
  });
}

export async function reportMotion(
  animate: Animate,
  values: Record<'calls' | 'voices' | 'seeds', string>,
): Promise<void> {
  const calls = await Promise.all(HELD_OUT_CALLS.map((name) => readCall(values.calls, name)));
  const { name } = VOICES.filter(({ heldOut }) => heldOut)[0];
  const voice = await readVoice(`${values.voices}/${name}`);
  const dialogues = [1, 2].map((seed) => improvise([voice, voice], 60, new Dice(seed)));
  const conditions: [string, Side[][], number][] = [
    ['Calls', calls, -Infinity],
    ['Calls, -15 dB bleed', calls, -15],
    ['Synthetic voice', dialogues, -Infinity],
  ];
  const columns: Record<string, number>[][] = [];
  for (const [, conversations, leak] of conditions) {
    const people = [];
    for (const sides of conversations) {
      for (let seed = 0; seed < Number(values.seeds); seed++) {
        people.push(...(await measurePeople(animate, sides, leak, seed)));
      }
    }
    columns.push(people);
  }
  printHeader('Mean (least to most)', ...conditions.map(([title]) => title));
  for (const measure of Object.keys(columns[0][0])) {
    const cells = columns.map((people) => {
      const all = people.map((person) => person[measure]);
      const digits = mean(all) < 2 ? 2 : 1;
      const [average, least, most] = [mean(all), Math.min(...all), Math.max(...all)].map((x) =>
        x.toFixed(digits),
      );
      return `${average} (${least} to ${most})`;
    });
    printRow(measure, ...cells);
  }
}
