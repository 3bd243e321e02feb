import { readFile, writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import type { DeviceKind } from '@dyad/core-tensor';
import type { Conversation } from '@dyad/dataset';
import type { MotionFileOptions } from '@dyad/dataset/node';
import { encodeExample, prepareExample } from '@dyad/dyaplex';
import { encodeFlowExamples, prepareFlowExamples } from '@dyad/flow-dit';
import { Command, Option } from 'commander';
import { heldOutOption, readSplit, splitFolders } from '../corpus.js';
import {
  annotated,
  flowConfigOptions,
  readFlowConfig,
  readGestures,
  type FlowConfigOptions,
} from '../flow/config.js';
import {
  addMotionFileOptions,
  handModelOption,
  readMotionOptions,
  type MotionFlags,
} from '../motion-files.js';
import {
  configOption,
  deviceOption,
  jsonOption,
  presetOption,
  readConfig,
  refuseOptions,
  withDevice,
} from '../options.js';
import { refuseToReplace, writeTogether } from '../outputs.js';

interface Options extends FlowConfigOptions, MotionFlags {
  out: string;
  model: 'dyaplex' | 'flow';
  heldOut?: string;
  device: DeviceKind;
  json?: boolean;
}

type Encode = (conversation: Conversation, folder: string) => Promise<Uint8Array>;

const FOLDERS = { training: 'training', heldOut: 'held-out' };
const CONFIG = 'config.json';
const GESTURES = 'gestures.safetensors';
const CODEC = 'gesture-codec.safetensors';

export function dataCommand(): Command {
  const data = new Command('data').description('work with a corpus');
  const command = data
    .command('prepare')
    .description("write a corpus's motion features and speech states for the PyTorch trainer")
    .argument('<corpus>', 'a folder of conversation folders')
    .requiredOption('-o, --out <dir>', 'a new folder to write')
    .addOption(
      new Option('--model <kind>', 'what will be trained')
        .choices(['dyaplex', 'flow'])
        .default('dyaplex'),
    )
    .addOption(heldOutOption())
    .addOption(presetOption())
    .addOption(configOption())
    .addOption(deviceOption())
    .addOption(jsonOption())
    .action(run);
  for (const option of flowConfigOptions())
    command.addOption(option.helpGroup('For a flow model:'));
  addMotionFileOptions(command).addOption(handModelOption());
  return data;
}

async function run(corpus: string, options: Options): Promise<void> {
  // Examples left from another split could leak held-out conversations into training.
  const earlier = [CONFIG, GESTURES, CODEC, ...Object.values(FOLDERS)].map((name) =>
    join(options.out, name),
  );
  refuseToReplace(earlier, 'remove what was prepared there, or choose another folder');
  const files = await readMotionOptions(options);
  if (options.model === 'dyaplex') {
    refuseOptions(options, flowConfigOptions(), 'is for a flow model; add --model flow');
    const config = await readConfig(options);
    return prepare(corpus, options, files, config, async (conversation) =>
      encodeExample(await prepareExample(conversation, config), config, conversation.name),
    );
  }
  await withDevice(options.device, async (device) => {
    const { config, codec } = await readFlowConfig(options, device);
    const gestures = await readGestures(options.gestures, config, files);
    const encode: Encode = async (conversation, folder) => {
      const people = await annotated(conversation, folder, config);
      return encodeFlowExamples(
        await prepareFlowExamples(people, config, { codec }),
        conversation.name,
      );
    };
    const more: Record<string, Uint8Array> = {};
    if (gestures.length > 0) more[GESTURES] = encodeFlowExamples(gestures, 'gestures');
    if (options.codec) more[CODEC] = await readFile(options.codec);
    await prepare(corpus, options, files, config, encode, more);
  });
}

async function prepare(
  corpus: string,
  options: Options,
  files: MotionFileOptions,
  config: unknown,
  encode: Encode,
  more: Record<string, Uint8Array> = {},
): Promise<void> {
  const { out } = options;
  const split = await splitFolders(corpus, options.heldOut);
  const fileOf = (side: keyof typeof FOLDERS, name: string): string =>
    join(FOLDERS[side], `${name}.safetensors`);
  const examples = (['training', 'heldOut'] as const).flatMap((side) =>
    split[side].map((folder) => fileOf(side, basename(resolve(folder)))),
  );

  await writeTogether(out, [CONFIG, ...Object.keys(more), ...examples], async (staged) => {
    await writeFile(staged(CONFIG), `${JSON.stringify(config, null, 2)}\n`);
    for (const [name, file] of Object.entries(more)) await writeFile(staged(name), file);
    await readSplit(split, files, async (conversation, side, folder) => {
      await writeFile(staged(fileOf(side, conversation.name)), await encode(conversation, folder));
    });
  });
  const [training, heldOut] = [split.training.length, split.heldOut.length];
  console.log(
    options.json
      ? JSON.stringify({ out, training, heldOut })
      : `Prepared ${training} conversations for training and ${heldOut} held out, in ${out}.`,
  );
}
