import { writeFile } from 'node:fs/promises';
import { basename, dirname, extname } from 'node:path';
import { isMotionFile, readMotionFile, type MotionFileOptions } from '@dyad/dataset/node';
import {
  NPZ_LAYOUTS,
  npzFrameRate,
  resampleMotion,
  writeBvh,
  writeNpz,
  type Motion,
  type NpzLayout,
} from '@dyad/smplx';
import { writeGlb, writeVrma } from '@dyad/smplx/gltf';
import { Command, Option } from 'commander';
import { avatarOption, avatarPaths, writeOnAvatar, type AvatarOptions } from '../avatars.js';
import {
  addMotionFileOptions,
  handModelOption,
  printNote,
  readMotionOptions,
  refuseUnusedMap,
  type MotionFlags,
} from '../motion-files.js';
import { forceOption, jsonOption, parseFps } from '../options.js';
import { refuseToReplace, refuseToReplaceInputs, writeTogether } from '../outputs.js';

interface Options extends MotionFlags, AvatarOptions {
  layout?: NpzLayout;
  fps?: number;
  animation?: string;
  force?: boolean;
  json?: boolean;
}

export function convertCommand(): Command {
  const avatar = avatarOption();
  avatar.flags = '--avatar <glb|vrm>';
  avatar.description = 'a rigged character to play the motion, for a .glb';
  const command = new Command('convert')
    .description('convert motion between .npz, .bvh, .glb and .vrma')
    .argument('<in>', "one person's motion")
    .argument('<out>', 'the file to write, in the format that its name ends with')
    .addOption(avatar)
    .addOption(
      new Option(
        '--layout <name>',
        'whose keys, axes and hands an .npz gets (default: dyad)',
      ).choices(NPZ_LAYOUTS),
    )
    .option('--fps <n>', "the frame rate to write (default: the input's)", parseFps)
    .option('--animation <name>', 'the one to read, from a .glb that holds several')
    .addOption(forceOption())
    .addOption(jsonOption())
    .action(run);
  return addMotionFileOptions(command).addOption(handModelOption());
}

async function run(input: string, out: string, options: Options): Promise<void> {
  const { layout, fps, animation } = options;
  const avatar = theAvatar(options);
  const format = extname(out).toLowerCase();
  if (!isMotionFile(out))
    throw new Error(`${out}: dyad cannot write this; end the name with .npz, .bvh, .glb or .vrma.`);
  if (avatar && format !== '.glb')
    throw new Error(`--avatar makes an animated character; end ${out} with .glb, or leave it out.`);
  if (layout && format !== '.npz')
    throw new Error(`--layout is for writing an .npz; end ${out} with .npz, or leave it out.`);
  if (animation !== undefined && /\.(npz|bvh)$/i.test(input))
    throw new Error(
      `--animation is for a .glb or .vrma; leave it out, as ${input} holds only one.`,
    );
  const fixedFps = format === '.npz' ? npzFrameRate(layout) : undefined;
  if (fps && fixedFps && fps !== fixedFps)
    throw new Error(
      `This layout is always at ${fixedFps} fps; leave out --fps, or choose one of AMASS's with --layout.`,
    );
  refuseToReplaceInputs([out], [input, avatar, options.bodyModel]);
  if (!options.force) refuseToReplace([out], 'pass --force to replace it, or choose another name');

  const files = await readMotionOptions(options);
  const source = await readMotionFile(input, { ...files, animation });
  const motion = resampleMotion(source, fixedFps ?? fps ?? source.fps);
  const contents = avatar
    ? await writeOnAvatar(avatar, motion, { map: files.map })
    : await encode(motion, format, { ...files, layout });
  refuseUnusedMap();
  await writeTogether(dirname(out), [basename(out)], (staged) =>
    writeFile(staged(basename(out)), contents),
  );

  if (avatar || format === '.bvh') {
    if (motion.face?.values.some(Boolean)) printNote(`${out} has no place for the face values.`);
    if (motion.valid?.includes(0)) printNote(`${out} has no place to mark the invalid frames.`);
  }
  const { frames } = motion;
  const seconds = frames / motion.fps;
  console.log(
    options.json
      ? JSON.stringify({ out, frames, fps: motion.fps, seconds })
      : `Wrote ${out}: ${seconds.toFixed(1)} s at ${Number(motion.fps.toFixed(2))} fps.`,
  );
}

function theAvatar(options: AvatarOptions): string | undefined {
  const { a, b } = avatarPaths(options);
  if (a && b && a !== b) throw new Error('A motion is of one person; give one --avatar.');
  return a ?? b;
}

async function encode(
  motion: Motion,
  format: string,
  options: MotionFileOptions & Pick<Options, 'layout'>,
): Promise<Uint8Array | string> {
  if (format === '.npz') return writeNpz(motion, options);
  if (format === '.bvh') return writeBvh(motion);
  return format === '.vrma' ? writeVrma(motion) : writeGlb(motion);
}
