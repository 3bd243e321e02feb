import { writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { encodeWav, SAMPLE_RATE } from '@dyad/audio';
import { drawStrangers, seedFor, type Person } from '@dyad/dataset';
import {
  findMembers,
  listCorpus,
  readConversation,
  readMotionFile,
  type MotionFileOptions,
} from '@dyad/dataset/node';
import { loopMotion, placeLike, sliceMotion, writeNpz, type Motion } from '@dyad/smplx';
import { withAnimator, type Animator, type ModelOptions } from '../animator.js';
import { describeError } from '../errors.js';
import { readMotionOptions, refuseUnusedMap, type MotionFlags } from '../motion-files.js';
import { refuseToReplace, refuseToReplaceInputs, writeTogether } from '../outputs.js';
import { withProgress } from '../progress.js';

export interface CorpusOptions extends ModelOptions, MotionFlags {
  out: string;
  seconds?: number;
  seed: number;
  force?: boolean;
  json?: boolean;
}

/** DyaPlex is scored on the start of each conversation. */
const PAPER_SECONDS = 20;
const FILES = ['a.npz', 'b.npz', 'a.wav', 'b.wav'];
const PARTNERS = new Map([
  [undefined, 'both people'],
  ['true', 'B beside the real A'],
  ['shuffled', "B beside another conversation's A"],
]);

/** Makes a corpus of generated conversations from a real one: what `dyad eval` scores. */
export async function animateCorpus(corpus: string, options: CorpusOptions): Promise<void> {
  const { out, seed } = options;
  const partner = options.partner?.toLowerCase();
  if (!PARTNERS.has(partner)) {
    throw new Error(
      `${corpus} is a corpus, which has its own partners; give --partner true or --partner shuffled.`,
    );
  }
  const seconds = options.seconds ?? (partner ? PAPER_SECONDS : Infinity);
  const folders = (await listCorpus(corpus)).map((folder) => resolve(folder));
  const strangers = partner === 'shuffled' ? drawStrangers(folders, seed) : [];
  const names = folders.flatMap((folder) => FILES.map((file) => join(basename(folder), file)));
  // Whole folders, since a new b.npz would also hide a real b.glb.
  refuseToReplaceInputs([out, ...folders.map((folder) => join(out, basename(folder)))], folders);
  if (!options.force) {
    refuseToReplace(
      names.map((name) => join(out, name)),
      'pass --force to replace it, or choose another folder',
    );
  }

  const files = await readMotionOptions(options);
  await withAnimator(options, async (animator, device) => {
    await writeTogether(out, names, (staged) =>
      withProgress('Animating', folders.length, async (update) => {
        for (const [index, folder] of folders.entries()) {
          const { name, ...people } = await readConversation(folder, files);
          const [a, b] = [people.a, people.b].map((person) => opening(person, seconds));
          const stranger = strangers.at(index);
          if (stranger) a.motion = await borrowPartner(stranger, a, files);
          const motions = await generate(animator, a, b, !!partner, seedFor(name, seed)).catch(
            (error: unknown) => {
              throw new Error(`${folder}: ${describeError(error)}`, { cause: error });
            },
          );
          const contents = [
            ...motions.map((motion) => writeNpz(motion)),
            encodeWav([a.audio]),
            encodeWav([b.audio]),
          ];
          for (const [i, file] of FILES.entries())
            await writeFile(staged(join(name, file)), contents[i]);
          update(index + 1);
        }
        refuseUnusedMap();
      }),
    );

    const conversations = folders.length;
    const span = Number.isFinite(seconds) ? `the first ${seconds} s` : 'all';
    console.log(
      options.json
        ? JSON.stringify({
            out,
            conversations,
            partner: partner ?? null,
            seconds,
            seed,
            device: device.info,
          })
        : `Animated ${PARTNERS.get(partner)} for ${span} of ${conversations} conversations on ${device.info.name}, with seed ${seed}, in ${out}.`,
    );
  });
}

function opening({ motion, audio }: Person, seconds: number): Person {
  const frames = Math.max(1, Math.min(motion.frames, Math.round(seconds * motion.fps)));
  return {
    motion: sliceMotion(motion, 0, frames),
    audio: audio.subarray(0, Math.round((frames / motion.fps) * SAMPLE_RATE)),
  };
}

/** Another conversation's A, for as long as this one lasts. */
async function borrowPartner(
  folder: string,
  { audio }: Person,
  files: MotionFileOptions,
): Promise<Motion> {
  const [path] = await findMembers(folder);
  const motion = await readMotionFile(path, files);
  if (motion.frames === 0)
    throw new Error(`${path}: There are no frames; give a longer recording.`);
  return loopMotion(motion, Math.ceil((audio.length / SAMPLE_RATE) * motion.fps));
}

/** A's motion and B's. Each stands where the real person did, as scores count the way one faces. */
async function generate(
  animator: Animator,
  a: Person,
  b: Person,
  seesPartner: boolean,
  seed: number,
): Promise<Motion[]> {
  const partner = seesPartner ? a.motion : undefined;
  const made = await animator({ a: a.audio, b: b.audio }, { partner, seed });
  return [placeLike(made.a, a.motion), placeLike(made.b, b.motion)];
}
