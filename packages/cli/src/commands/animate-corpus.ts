import { existsSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { encodeWav, SAMPLE_RATE } from '@dyad/audio';
import { rankFrom, seedFor, shareOf, type Person } from '@dyad/dataset';
import type { Pair } from '@dyad/dataset/node';
import { loopMotion, placeLike, sliceMotion, writeNpz, type Motion } from '@dyad/smplx';
import type { ChunkedVoices } from '@dyad/speech';
import {
  checkpointPath,
  withAnimator,
  type Animator,
  type ModelOptions,
  type Take,
} from '../animator.js';
import { describeError } from '../errors.js';
import {
  addToPart,
  moveIn,
  refuseToOverwrite,
  type ConversationFiles,
} from '../generated-corpus.js';
import { readMotionOptions, refuseUnusedMap, type MotionFlags } from '../motion-files.js';
import { smoothingFor, type PairFlags } from '../pair-options.js';
import {
  describeDropped,
  incompleteIn,
  openTestPairs,
  readStranger,
  stampOfPair,
  strangersOf,
  usePair,
  type Dropped,
  type Processing,
} from '../pairs.js';
import { noteRankDone, shareJob, stampOf } from '../parts.js';
import { withProgress } from '../progress.js';
import type { Transcript } from '../speech/speech.js';

export interface CorpusOptions extends ModelOptions, MotionFlags, PairFlags {
  out: string;
  seconds?: number;
  seed: number;
  force?: boolean;
  json?: boolean;
}

/** What every conversation of a run is animated with. */
interface Stage {
  animator: Animator;
  processing: Processing;
  seconds: number;
  seed: number;
  seesPartner: boolean;
  /** Empty unless the partners are shuffled. */
  strangers: Map<Pair, Pair>;
}

/** DyaPlex is scored on the start of each conversation. */
const PAPER_SECONDS = 20;
const PARTNERS = new Map([
  [undefined, 'both people'],
  ['true', 'B beside the real A'],
  ['shuffled', "B beside another conversation's A"],
]);

/** Makes a corpus of generated conversations from a real one: what `dyad eval` scores. */
export async function animateCorpus(corpus: string, options: CorpusOptions): Promise<void> {
  const { out, seed } = options;
  const rank = rankFrom(process.env);
  const partner = options.partner?.toLowerCase();
  if (!PARTNERS.has(partner)) {
    throw new Error(
      `${corpus} is a corpus, which has its own partners; give --partner true or --partner shuffled.`,
    );
  }
  const seconds = options.seconds ?? (partner ? PAPER_SECONDS : Infinity);
  const opened = await openTestPairs(corpus, options);
  const { pairs } = opened;
  const strangers = partner === 'shuffled' ? strangersOf(pairs, seed) : new Map<Pair, Pair>();
  refuseToOverwrite(corpus, pairs, options);
  const processing = {
    files: await readMotionOptions(options),
    smoothing: smoothingFor(opened, options),
  };

  await withAnimator(options, async (animator, device) => {
    const stage = { animator, processing, seconds, seed, seesPartner: !!partner, strangers };
    const own = shareOf(pairs, rank);
    const unfit = await shareJob(rank, {
      folder: out,
      inputs: [settingsOf(options), pairs.map((pair) => [pair.name, stampOfPair(pair)])],
      work: (part) =>
        withProgress('Animating', own.length, async (update) => {
          for (const [index, pair] of own.entries()) {
            addToPart(part, pair.name, await animatePair(pair, stage));
            update(index + 1);
          }
          if (own.length === pairs.length) refuseUnusedMap();
        }),
      merge: async (parts) => moveIn(pairs, parts, out),
    });
    if (!unfit) return noteRankDone(rank);

    const conversations = pairs.length - unfit.length;
    const dropped = [...incompleteIn(opened), ...unfit];
    const splits = [...new Set(pairs.flatMap(({ split }) => split ?? []))];
    if (options.json) {
      const { info } = device;
      const report = {
        out,
        conversations,
        splits,
        dropped,
        partner: partner ?? null,
        seconds,
        seed,
        device: info,
      };
      return console.log(JSON.stringify(report));
    }
    const span = Number.isFinite(seconds) ? `the first ${seconds} s` : 'all';
    const from = splits.length > 0 ? ` from ${splits.join(' and ')}` : '';
    console.log(
      `Animated ${PARTNERS.get(partner)} for ${span} of ${conversations} conversations${from} on ${device.info.name}, with seed ${seed}, in ${out}.`,
    );
    for (const line of describeDropped(dropped)) console.log(line);
  });
}

/** The options that decide the motion, each with the state of the file that it names, if it does. */
function settingsOf(options: CorpusOptions): string {
  const deciding = Object.entries({ ...options, model: checkpointPath(options.model) })
    .filter(([name]) => !['out', 'force', 'json', 'device'].includes(name))
    .sort(([one], [other]) => (one < other ? -1 : 1));
  return JSON.stringify(
    deciding.map(([name, value]) => ({ [name]: value })),
    (name, value: unknown) =>
      typeof value === 'string' && name !== 'partner' && existsSync(value)
        ? `${value} ${stampOf(value)}`
        : value,
  );
}

async function animatePair(pair: Pair, stage: Stage): Promise<ConversationFiles | Dropped> {
  const { animator, processing, seconds, seed, seesPartner, strangers } = stage;
  const read = await usePair(pair, processing, (conversation) => conversation);
  if ('dropped' in read) return read;
  const [a, b] = [read.a, read.b].map((person) => opening(person, seconds));
  // Notes that are damaged leave a pair of a published corpus without words, and still scored.
  const transcriptOf =
    (who: 'a' | 'b'): Transcript =>
    () =>
      pair[who]
        ?.transcript()
        .catch((error: unknown) => (pair.folder ? Promise.reject(error) : undefined));
  try {
    if (strangers.size > 0) a.motion = await borrowPartner(pair, a, stage);
    const motions = await generate(animator, a, b, {
      partner: seesPartner ? a.motion : undefined,
      seed: seedFor(pair.name, seed),
      transcripts: { a: transcriptOf('a'), b: transcriptOf('b') },
      whole: { a: read.a.audio, b: read.b.audio },
    });
    return {
      'a.npz': writeNpz(motions[0]),
      'b.npz': writeNpz(motions[1]),
      'a.wav': encodeWav([a.audio]),
      'b.wav': encodeWav([b.audio]),
    };
  } catch (error) {
    throw new Error(`${pair.folder ?? pair.name}: ${describeError(error)}`, { cause: error });
  }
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
  pair: Pair,
  { audio }: Person,
  { strangers, processing }: Stage,
): Promise<Motion> {
  const motion = await readStranger(pair, 'a', strangers, processing);
  if (!motion)
    throw new Error('No other conversation has a partner to lend; give two or more that do.');
  return loopMotion(motion, Math.ceil((audio.length / SAMPLE_RATE) * motion.fps));
}

/** A's motion and B's. Each stands where the real person did, as scores count the way one faces. */
async function generate(animator: Animator, a: Person, b: Person, take: Take): Promise<Motion[]> {
  const made = await animator(interruptible(a.audio, b.audio), take);
  return [placeLike(made.a, a.motion), placeLike(made.b, b.motion)];
}

/** Equally long voices, a second at a time. WASM never waits, so Ctrl-C is heard only in between. */
function interruptible(a: Float32Array, b: Float32Array): ChunkedVoices {
  return {
    samples: b.length,
    async *[Symbol.asyncIterator]() {
      for (let at = 0; at < b.length; at += SAMPLE_RATE) {
        await setImmediate();
        yield { a: a.subarray(at, at + SAMPLE_RATE), b: b.subarray(at, at + SAMPLE_RATE) };
      }
    },
  };
}
