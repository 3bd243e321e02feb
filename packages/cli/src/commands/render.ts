import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, extname } from 'node:path';
import { MAX_AVATAR_SPLATS } from '@dyad/avatar';
import { Command, Option } from 'commander';
import { avatarOption, avatarPaths } from '../avatars.js';
import { bodyModelOption } from '../body-model.js';
import { motionFileOptions } from '../motion-files.js';
import {
  deviceOption,
  forceOption,
  jsonOption,
  numberParser,
  parsePositive,
  secondsOption,
  withDevice,
} from '../options.js';
import { refuseToReplace, refuseToReplaceInputs, writeTogether } from '../outputs.js';
import { renderSheet, renderVideo } from '../render/conversation.js';
import { withPainter } from '../render/painter.js';
import {
  listParser,
  parseBackground,
  parseSize,
  SHOTS,
  UP_AXES,
  type RenderOptions,
} from '../render/settings.js';
import { renderStill } from '../render/still.js';

const MAX_MOMENTS = 100;
/** One for each triangle of the default people, rounded up. */
const MIN_SPLATS = 50_000;

/** What each kind of output is, and the options that it has no use for. */
const JOBS = {
  still: {
    render: renderStill,
    name: 'a splat file',
    unused: [
      'shot',
      'start',
      'seconds',
      'times',
      'moments',
      'fps',
      'splats',
      'avatar',
      'bodyModel',
      'hands',
      'map',
    ],
  },
  sheet: {
    render: renderSheet,
    name: 'a sheet of a conversation',
    unused: ['antialias', 'fps'],
  },
  video: { render: renderVideo, name: 'a video', unused: ['antialias', 'times', 'moments'] },
} as const;

/** `--up` serves splat files too, so this command has its own. */
const isUp = (option: Option): boolean => option.name() === 'up';

const wholeParser = (least: number, most: number): ((text: string) => number) =>
  numberParser(
    `a whole number from ${least} to ${most}`,
    (n) => Number.isInteger(n) && n >= least && n <= most,
  );

export function renderCommand(): Command {
  const command = new Command('render')
    .description('draw a splat file as a picture, or a conversation as a sheet or a video')
    .argument('<splats|conversation>', 'a splat file, or a folder from "dyad animate"')
    .requiredOption('-o, --out <png|mp4>', 'the file to write');
  for (const option of [
    new Option('--size <WxH>', 'pixels of the picture, or of each in a sheet').argParser(parseSize),
    new Option('--background <r,g,b>', 'from 0 to 1 or to 255, or "none"').argParser(
      parseBackground,
    ),
    new Option('--camera <json>', 'a camera, or a list').conflicts(['orbit', 'shot']),
    new Option('--view <n|image>', 'which camera of a list (default: 0)'),
    new Option('--orbit <right,up>', 'degrees by which to move round the subject').argParser(
      listParser(
        'degrees to the right, and then up from -90 to 90, as in 30,15',
        ([, rise = 0, ...more]) => Math.abs(rise) <= 90 && more.length === 0,
      ),
    ),
    new Option(
      '--up <axis>',
      "a splat file's up (default: -y), or a motion file's (default: found)",
    ).choices(UP_AXES),
    new Option(
      '--antialias <variance>',
      'for a file trained with Mip-Splatting or Brush: 0.1',
    ).argParser(parsePositive),
    new Option('--shot <name>', 'how to frame a conversation (default: both)').choices(SHOTS),
    new Option('--start <s>', 'where in a conversation to begin').argParser(
      numberParser('seconds, from 0', (n) => Number.isFinite(n) && n >= 0),
    ),
    secondsOption('how much of a conversation (default: all)'),
    new Option('--moments <n>', 'pictures in a sheet (default: 4)').argParser(
      wholeParser(1, MAX_MOMENTS),
    ),
    new Option('--times <s,s,...>', 'the moments of a sheet, in seconds')
      .conflicts(['start', 'seconds', 'moments'])
      .argParser(
        listParser(
          `up to ${MAX_MOMENTS} times in seconds, as in 1,2.5`,
          (times) => times.length <= MAX_MOMENTS && times.every((time) => time >= 0),
        ),
      ),
    new Option('--fps <n>', "a video's frame rate (default: 30)").argParser(
      numberParser('a rate from 1 to 240', (n) => n >= 1 && n <= 240),
    ),
    new Option('--splats <n>', 'for each person (default: 200000)').argParser(
      wholeParser(MIN_SPLATS, MAX_AVATAR_SPLATS),
    ),
    avatarOption(),
    bodyModelOption().conflicts('avatar'),
    ...motionFileOptions().filter((option) => !isUp(option)),
    deviceOption(),
    forceOption(),
    jsonOption(),
  ]) {
    command.addOption(option);
  }
  return command.action(run);
}

async function run(input: string, options: RenderOptions): Promise<void> {
  const { out } = options;
  const { render } = chooseJob(input, options);
  refuseToReplaceInputs(
    [out],
    [input, options.camera, options.bodyModel, options.map, ...Object.values(avatarPaths(options))],
  );
  if (!options.force) refuseToReplace([out], 'pass --force to replace it, or choose another name');

  await withDevice(options.device, async (device) => {
    const name = basename(out);
    const { summary, ...facts } = await writeTogether(dirname(out), [name], (staged) =>
      withPainter(device, (paint) => render(input, staged(name), paint, options)),
    );
    const where = device.gpu ? device.info.name : 'the CPU';
    console.log(
      options.json
        ? JSON.stringify({ file: out, ...facts, device: device.info })
        : `Drew ${summary} on ${where}: ${out} (${facts.width}x${facts.height})`,
    );
  });
}

function chooseJob(input: string, options: RenderOptions): (typeof JOBS)[keyof typeof JOBS] {
  const format = extname(options.out).toLowerCase();
  if (format !== '.png' && format !== '.mp4')
    throw new Error(`${options.out}: dyad renders to PNG or MP4; end the name in .png or .mp4.`);
  // An unzipped .sog is a folder too.
  const has = (name: string): boolean =>
    readdirSync(input).some((entry) => entry.toLowerCase() === name);
  const isConversation = statSync(input).isDirectory() && (has('a.wav') || !has('meta.json'));
  if (format === '.mp4' && !isConversation)
    throw new Error(`${input} is not a conversation folder; a splat file renders to a .png.`);
  if (format === '.mp4' && options.background === 'none')
    throw new Error('An MP4 cannot be transparent; give --background as r,g,b.');
  if (options.view !== undefined && options.camera === undefined)
    throw new Error('--view chooses among the cameras of a file; name it with --camera.');
  const { up, camera } = options;
  if (!isConversation && up !== undefined && camera !== undefined)
    throw new Error('--up turns the automatic camera, which --camera replaces; leave one out.');
  const axes = motionFileOptions().find(isUp)?.argChoices ?? [];
  if (isConversation && up !== undefined && !axes.includes(up))
    throw new Error(`A motion file's up cannot be ${up}; give --up as one of ${axes.join(', ')}.`);

  const job = !isConversation ? JOBS.still : format === '.png' ? JOBS.sheet : JOBS.video;
  const unused = job.unused.find((option) => options[option] !== undefined);
  if (!unused) return job;
  const flag = unused.replace(/[A-Z]/, (capital) => `-${capital.toLowerCase()}`);
  throw new Error(`--${flag} does not apply to ${job.name}; leave it out.`);
}
