// How well a tower predicts B's real codes.
import { scope } from '@dyad/core-tensor';
import { prepareExample, teacherForce, tokenise, type Passage } from '@dyad/dyaplex';
import { readOpening, withModel } from './models.js';

/** The first `seconds` of each conversation, in the codes of this checkpoint's codec. */
export function readPassages(
  checkpoint: string,
  folders: string[],
  seconds = Infinity,
): Promise<Passage[]> {
  return withModel(checkpoint, async ({ config, codec }) => {
    const passages = [];
    for (const folder of folders) {
      const example = await prepareExample(await readOpening(folder, seconds), config);
      passages.push(await tokenise(example, codec));
    }
    return passages;
  });
}

/** B's codes and both voices beside another passage's A, who starts again if too short. */
export function withStranger(own: Passage, stranger: Passage): Passage {
  const slots = own.codes.length / own.frames / 2;
  const codes = own.codes.map((code, i) =>
    Math.floor(i / slots) % 2 ? code : stranger.codes[i % stranger.codes.length],
  );
  return { ...own, codes };
}

/** Nats for each of B's codes, in each passage. A's are left out, as one tower cannot see them. */
export function agentLosses(checkpoint: string, passages: Passage[]): Promise<number[]> {
  return withModel(checkpoint, async (model) => {
    const losses = [];
    for (const passage of passages)
      losses.push(await scope(() => teacherForce(model, [passage], ['b']).entropy.item()));
    return losses;
  });
}
