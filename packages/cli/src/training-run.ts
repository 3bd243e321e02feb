import { createHash, type Hash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { readProgress, type LogEntry, type TrainingOptions } from '@dyad/core-tensor';
import type { Split } from '@dyad/dataset';
import {
  isPrepared,
  openPrepared,
  type MotionFileOptions,
  type Prepared,
} from '@dyad/dataset/node';
import { heldOutOption, splitFolders } from './corpus.js';
import { describeError, readAs } from './errors.js';
import {
  handModelOption,
  motionFileOptions,
  printNote,
  readMotionOptions,
} from './motion-files.js';
import { refuseOptions } from './options.js';
import { refuseToReplace, writeTogether } from './outputs.js';
import { withProgress } from './progress.js';
import { speechOptions } from './speech/options.js';
import { filesOf, publish, replaceFile, type RunFiles } from './training/files.js';
import type { RunOptions } from './training/options.js';

/** A corpus that was not prepared, and how to read its motion. */
export interface Folders {
  split: Split<string>;
  files: MotionFileOptions;
}

export const FIXED_BY_PREPARE =
  'was settled when the corpus was prepared; give it to dyad data prepare';

/** One training run's inputs, files and reports. */
export class Run {
  private readonly inputs = new Map<string, Hash>();

  private constructor(
    private readonly kind: string,
    private readonly options: RunOptions,
    readonly source: Prepared | Folders,
    private readonly data: string,
    private readonly resume?: Uint8Array,
  ) {
    if ('fingerprint' in source) this.dependOn('corpus', source.fingerprint);
  }

  /** Finds mistakes in the paths before the corpus is read, which can take minutes. */
  static async open(kind: string, corpus: string, options: RunOptions): Promise<Run> {
    const resume = await readState(kind, filesOf(options.out), options);
    const source = await openSource(kind, corpus, options);
    await writeTogether(dirname(options.out), [], async () => {});
    // Only the folder's name: a checkpoint gets shared, and its maker's paths should not.
    const data =
      'data' in source
        ? source.data
        : `${source.split.training.length} conversations of "${basename(resolve(corpus))}"`;
    return new Run(kind, options, source, options.data ?? data, resume);
  }

  /** Adds to what a resumed run must be given again. Contents count, and paths and dates do not. */
  dependOn(name: string, content: unknown): void {
    const hash = this.inputs.get(name) ?? createHash('sha256');
    this.inputs.set(name, hash);
    const outline = JSON.stringify([content], (_key, value: unknown) => {
      if (!ArrayBuffer.isView(value)) return value;
      hash.update(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
      return value.byteLength;
    });
    hash.update(outline);
  }

  async train(
    start: (settings: Omit<TrainingOptions, 'frames'>) => Promise<unknown>,
  ): Promise<void> {
    const { steps, json, keep = 'best' } = this.options;
    const files = filesOf(this.options.out);
    const saved = this.resume && readProgress(this.resume, this.kind);
    let log = saved?.log ?? [];
    // The run may have been killed between its state and the files that follow from it.
    if (saved) publish(files, saved);
    const noteIfLonger = (step: number): void => {
      if (step - 1 !== saved?.step || !saved.steps || saved.steps === steps) return;
      printNote(
        `The run was to last ${saved.steps} steps. From step ${step} on, its learning rate is that of a run of ${steps}.`,
      );
    };
    const inputs = [...this.inputs].map(([name, hash]) => [name, hash.digest('hex')] as const);
    try {
      await withProgress('Training', steps, (update, print) =>
        start({
          ...this.options,
          keep,
          data: this.data,
          resume: this.resume,
          inputs: Object.fromEntries(inputs),
          onStep(step) {
            noteIfLonger(step);
            update(step);
          },
          onReport: ({ state, checkpoint, log: entries, ...entry }) => {
            replaceFile(files.state, state);
            publish(files, { checkpoint, log: (log = entries), step: entry.step, steps });
            print(json ? JSON.stringify(entry) : describeReport(entry, steps, keep));
          },
        }),
      );
    } catch (error) {
      const kept = describeKept(files, log);
      const message = describeError(error);
      if (!kept || !message.includes('is not finite')) throw error;
      throw new Error(
        `${message} ${kept} To go on from the last report at a lower rate, add --resume --change-rate.`,
        { cause: error },
      );
    }
    if (json) return;
    console.log(
      `${describeKept(files, log) ?? `Wrote ${files.checkpoint}.`} The losses are in ${files.log} and ${files.plot}. ${files.state} is needed only to resume.`,
    );
  }
}

async function readState(
  kind: string,
  files: RunFiles,
  { out, resume, force }: RunOptions,
): Promise<Uint8Array | undefined> {
  if (/[\\/]$/.test(out) || statSync(out, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`${out} is a folder; name the checkpoint file.`);
  if (force) return undefined;
  if (resume && existsSync(files.state))
    return readAs(files.state, (bytes) => (readProgress(bytes, kind), bytes));
  // A run that was killed before its first report has left nothing, and so resumes from the start.
  refuseToReplace(
    Object.values(files),
    existsSync(files.state)
      ? 'pass --resume to go on from it, or --force to start again'
      : `there is no ${files.state} to go on from, so pass --force to start again`,
  );
  return undefined;
}

async function openSource(
  kind: string,
  corpus: string,
  options: RunOptions,
): Promise<Prepared | Folders> {
  if (!isPrepared(corpus)) {
    const split = await splitFolders(corpus, options.heldOut);
    return { split, files: await readMotionOptions(options) };
  }
  refuseOptions(
    options,
    [heldOutOption(), ...motionFileOptions(), handModelOption(), ...speechOptions()],
    FIXED_BY_PREPARE,
  );
  const prepared = await openPrepared(corpus);
  const model = kind === 'codec' ? 'dyaplex' : kind;
  if (prepared.model === model) return prepared;
  throw new Error(
    kind === 'adapter'
      ? `${corpus}: An adapter does not train on shards; name the corpus itself.`
      : `${corpus}: It was prepared for ${prepared.model}; prepare another folder with --model ${model}.`,
  );
}

function describeReport(entry: LogEntry, steps: number, keep: string): string {
  const { step, loss, heldOutLoss, kept } = entry;
  const mark = kept && keep === 'best' ? '  best' : '';
  return `step ${step}/${steps}  loss ${loss.toFixed(4)}  held out ${heldOutLoss.toFixed(4)}${mark}`;
}

function describeKept({ checkpoint }: RunFiles, log: readonly LogEntry[]): string | undefined {
  const kept = log.findLast((entry) => entry.kept);
  return (
    kept &&
    `${checkpoint} holds the weights of step ${kept.step}, with a held-out loss of ${kept.heldOutLoss.toFixed(4)}.`
  );
}
