import { concat, mixToMono } from '@dyad/audio';
import { openAudio, type AudioSource } from '@dyad/audio/node';
import type { DeviceKind } from '@dyad/core-tensor';
import { FRAME_RATE, Mimi } from '@dyad/speech';
import { Command, InvalidArgumentError } from 'commander';
import { describeError } from '../errors.js';
import { printNote } from '../motion-files.js';
import { deviceOption, jsonOption, parseCount, withDevice } from '../options.js';
import { withProgress } from '../progress.js';
import { withModelFiles } from '../speech/files.js';

interface Options {
  weights: string;
  channel?: number;
  codebooks: number;
  device: DeviceKind;
  json?: boolean;
}

/** Decoders give a few frames at a time, and Mimi is quicker over many. */
const BLOCK_SECONDS = 10;

function parseChannel(text: string): number {
  const named = ['left', 'right'].indexOf(text.toLowerCase()) + 1;
  if (named || /^[1-9]\d*$/.test(text)) return named || Number(text);
  throw new InvalidArgumentError('Give left, right, or a number from 1.');
}

export function tokenizeCommand(): Command {
  return new Command('tokenize')
    .description("print a recording's Mimi codes, a line for each 80 ms")
    .argument('<audio>', 'a recording of any rate and format')
    .option('--weights <dir|hub id>', 'the files of Mimi, Moshi or PersonaPlex', 'kyutai/mimi')
    .option('--channel <left|right|n>', 'one channel (default: all, mixed)', parseChannel)
    .option('--codebooks <n>', 'the codes in a frame', parseCount, 8)
    .addOption(deviceOption())
    .addOption(jsonOption())
    .action(run);
}

async function run(path: string, options: Options): Promise<void> {
  const { weights, channel, codebooks } = options;
  // Before any download.
  const source = await openAudio(path).catch(blame(path));
  if (channel && channel > source.channels) {
    throw new Error(`${path} has no channel ${channel}, only ${source.channels}; choose another.`);
  }
  if (!channel && source.channels > 1) {
    printNote(`${path} has ${source.channels} channels, which are mixed; --channel takes one.`);
  }

  await withDevice(options.device, async (device) => {
    const mimi = await withModelFiles(weights, (files) =>
      Mimi.load(device, files, { codebooks, decoder: false }),
    );
    const stream = mimi.encoding({ sampleRate: source.sampleRate });
    const codes: number[][] = [];
    const collect = ([found]: Int32Array[]): void => {
      for (let at = 0; at < found.length; at += codebooks)
        codes.push([...found.subarray(at, at + codebooks)]);
    };
    await withProgress('Tokenizing', source.duration ?? 0, async (update) => {
      for await (const block of blocksOf(source, path, channel)) {
        collect(await stream.push([block]));
        update(codes.length / FRAME_RATE);
      }
      collect(await stream.end());
    });

    const report = {
      frames: codes.length,
      frameRate: FRAME_RATE,
      codebooks,
      codebookSize: mimi.config.codebookSize,
      channel: channel ?? null,
      weights,
      device: device.info,
      codes,
    };
    console.log(
      options.json ? JSON.stringify(report) : codes.map((row) => row.join(' ')).join('\n'),
    );
  });
}

async function* blocksOf(
  { chunks, sampleRate }: AudioSource,
  path: string,
  channel?: number,
): AsyncGenerator<Float32Array> {
  let [held, length] = [[] as Float32Array[], 0];
  try {
    for await (const chunk of chunks) {
      held.push(channel ? chunk[channel - 1] : mixToMono(chunk));
      length += chunk[0].length;
      if (length < BLOCK_SECONDS * sampleRate) continue;
      yield concat(held);
      [held, length] = [[], 0];
    }
  } catch (error) {
    blame(path)(error);
  }
  yield concat(held);
}

const blame =
  (path: string) =>
  (cause: unknown): never => {
    const message = describeError(cause);
    throw new Error(message.startsWith(path) ? message : `${path}: ${message}`, { cause });
  };
