import { SCHEDULES, type DeviceKind, type TrainingOptions } from '@dyad/core-tensor';
import { Option, type Command } from 'commander';
import { heldOutOption } from '../corpus.js';
import { addMotionFileOptions, handModelOption, type MotionFlags } from '../motion-files.js';
import {
  deviceOption,
  forceOption,
  jsonOption,
  numberParser,
  parseCount,
  parsePositive,
  seedOption,
} from '../options.js';

type Settings = Omit<TrainingOptions, 'frames' | 'data' | 'resume'>;

export interface RunOptions extends Settings, MotionFlags {
  out: string;
  heldOut?: string;
  data?: string;
  device: DeviceKind;
  resume?: boolean;
  force?: boolean;
  json?: boolean;
}

const parseWarmup = numberParser('a whole number', (n) => Number.isSafeInteger(n) && n >= 0);

export function addRunOptions(command: Command, batch: number): Command {
  command
    .argument('<corpus>', 'what `dyad data prepare` wrote, or a folder of conversation folders')
    .requiredOption('-o, --out <file>', 'the checkpoint to write')
    .addOption(heldOutOption())
    .option('--steps <n>', 'optimiser steps', parseCount, 5000)
    .option('--batch <n>', 'crops in a step', parseCount, batch)
    .option('--learning-rate <x>', 'at its peak', parsePositive, 2e-3)
    .addOption(
      new Option('--schedule <name>', 'how the rate falls').choices(SCHEDULES).default('trapezoid'),
    )
    .option('--warmup <n>', 'steps in which the rate rises (default: 2% of them)', parseWarmup)
    .option('--report-every <n>', 'steps between held-out losses and checkpoints', parseCount, 100)
    .option('--held-out-batches <n>', 'behind each held-out loss', parseCount, 4)
    .addOption(
      new Option(
        '--keep <which>',
        'the weights with the lowest held-out loss, or the last (default: best)',
      ).choices(['best', 'last']),
    )
    .option('--data <text>', 'where the data came from, to record in the checkpoint')
    .addOption(new Option('--resume', 'go on from the last report, if any').conflicts('force'))
    .option('--change-rate', 'let a resumed run take another --learning-rate')
    .addOption(seedOption())
    .addOption(deviceOption())
    .addOption(forceOption())
    .addOption(jsonOption());
  return addMotionFileOptions(command).addOption(handModelOption());
}

export function addMemoryOptions(command: Command): Command {
  return command
    .option('--micro-batch <n>', 'crops that pass through the model at a time', parseCount)
    .option('--recompute', 'gradient checkpointing: the same result, slower and in less memory');
}
