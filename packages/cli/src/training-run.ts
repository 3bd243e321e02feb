import { statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { decodeCheckpoint, type DeviceKind, type TrainingOptions } from '@dyad/core-tensor';
import type { Split } from '@dyad/dataset';
import type { MotionFileOptions } from '@dyad/dataset/node';
import { Option, type Command } from 'commander';
import { heldOutOption, splitFolders } from './corpus.js';
import { readAs } from './errors.js';
import {
  addMotionFileOptions,
  handModelOption,
  readMotionOptions,
  type MotionFlags,
} from './motion-files.js';
import {
  deviceOption,
  forceOption,
  jsonOption,
  parseCount,
  parsePositive,
  seedOption,
} from './options.js';
import { refuseToReplace, writeTogether } from './outputs.js';
import { withProgress } from './progress.js';

export interface RunOptions extends MotionFlags {
  out: string;
  heldOut?: string;
  data?: string;
  steps: number;
  batch: number;
  learningRate: number;
  reportEvery: number;
  seed: number;
  device: DeviceKind;
  resume?: boolean;
  force?: boolean;
  json?: boolean;
}

export function addRunOptions(command: Command, batch: number): Command {
  command
    .argument('<corpus>', 'a folder of conversation folders')
    .requiredOption('-o, --out <file>', 'the checkpoint to write')
    .addOption(heldOutOption())
    .option('--steps <n>', 'optimiser steps', parseCount, 5000)
    .option('--batch <n>', 'crops in a step', parseCount, batch)
    .option('--learning-rate <x>', 'at its peak', parsePositive, 2e-3)
    .option('--report-every <n>', 'steps between held-out losses and checkpoints', parseCount, 100)
    .option('--data <text>', 'where the data came from, to record in the checkpoint')
    .addOption(new Option('--resume', 'go on from the last checkpoint').conflicts('force'))
    .addOption(seedOption())
    .addOption(deviceOption())
    .addOption(forceOption())
    .addOption(jsonOption());
  return addMotionFileOptions(command).addOption(handModelOption());
}

/** One training run's files and reports. */
export class Run {
  private constructor(
    private readonly options: RunOptions,
    readonly split: Split<string>,
    /** How to read the corpus's motion. */
    readonly files: MotionFileOptions,
    private readonly data: string,
    private readonly resume?: Uint8Array,
  ) {}

  /** Finds mistakes in the paths before the corpus is read, which can take minutes. */
  static async open(kind: string, corpus: string, options: RunOptions): Promise<Run> {
    const state = statePath(options.out);
    if (
      /[\\/]$/.test(options.out) ||
      statSync(options.out, { throwIfNoEntry: false })?.isDirectory()
    ) {
      throw new Error(`${options.out} is a folder; name the checkpoint file.`);
    }
    if (!options.resume && !options.force) {
      refuseToReplace(
        [options.out, state],
        'pass --resume to go on from it, or --force to start again',
      );
    }
    const checked = (bytes: Uint8Array): Uint8Array => (
      decodeCheckpoint(bytes, `${kind} training`),
      bytes
    );
    const resume = options.resume ? await readAs(state, checked) : undefined;
    const split = await splitFolders(corpus, options.heldOut);
    await writeTogether(dirname(options.out), [], async () => {});
    // Only the folder's name: a checkpoint gets shared, and its maker's paths should not.
    const data =
      options.data ?? `${split.training.length} conversations of "${basename(resolve(corpus))}"`;
    return new Run(options, split, await readMotionOptions(options), data, resume);
  }

  async train(
    start: (settings: Omit<TrainingOptions, 'frames'>) => Promise<unknown>,
  ): Promise<void> {
    const { out, steps, json } = this.options;
    const names = [basename(out), basename(statePath(out))];
    await withProgress('Training', steps, (onStep, print) =>
      start({
        ...this.options,
        data: this.data,
        resume: this.resume,
        onStep,
        onReport: async ({ step, loss, heldOutLoss, checkpoint, state }) => {
          await writeTogether(dirname(out), names, async (staged) => {
            await writeFile(staged(names[0]), checkpoint);
            await writeFile(staged(names[1]), state);
          });
          print(
            json
              ? JSON.stringify({ step, loss, heldOutLoss })
              : `step ${step}/${steps}  loss ${loss.toFixed(4)}  held out ${heldOutLoss.toFixed(4)}`,
          );
        },
      }),
    );
    if (!json) console.log(`Wrote ${out}. ${statePath(out)} is needed only to resume.`);
  }
}

const statePath = (out: string): string =>
  `${out.replace(/\.safetensors$/i, '')}.state.safetensors`;
