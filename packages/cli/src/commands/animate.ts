import { existsSync, statSync } from 'node:fs';
import { appendFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { concat, encodePcm16, wavHeader } from '@dyad/audio';
import { openVoices, type VoiceChunk, type Voices } from '@dyad/audio/node';
import { buildScene, FaceStream, type Faces } from '@dyad/avatar';
import { readMotionFile, readTranscript } from '@dyad/dataset/node';
import { Puppet, writeNpz, type Motion } from '@dyad/smplx';
import { Command } from 'commander';
import { withAnimator, type Animator, type Take } from '../animator.js';
import {
  avatarOption,
  avatarPaths,
  describeLacks,
  noteDropped,
  readAvatars,
  rehearse,
  type AvatarOptions,
} from '../avatars.js';
import { controlOptions } from '../flow/controls.js';
import { motionFileOptions, readMotionOptions, refuseUnusedMap } from '../motion-files.js';
import {
  deviceOption,
  forceOption,
  jsonOption,
  refuseOptions,
  secondsOption,
  seedOption,
} from '../options.js';
import { refuseToReplace, refuseToReplaceInputs, writeTogether } from '../outputs.js';
import { addPairOptions, pairOptions } from '../pair-options.js';
import { withProgress } from '../progress.js';
import { otherWeightsOption, weightsOptions, wordsOptions } from '../speech/options.js';
import { animateCorpus, type CorpusOptions } from './animate-corpus.js';

interface Options extends CorpusOptions, AvatarOptions {
  turns?: string;
}

const PEOPLE = ['a', 'b'] as const;
const SCENE = 'conversation.glb';
const FILES = {
  [SCENE]: 'both people, animated',
  'a.npz': "A's motion (SMPL-X, 30 fps)",
  'b.npz': "B's motion",
  'a.wav': "A's voice",
  'b.wav': "B's voice",
};

export function animateCommand(): Command {
  const command = new Command('animate')
    .description('turn a recording into two moving people')
    .argument('<audio>', 'a recording: A on the left and B on the right, or one voice; or a corpus')
    .argument('[audio-b]', "B's own recording, if each person has one")
    .requiredOption('-o, --out <dir>', 'the conversation folder to write')
    .option(
      '--model <name|file>',
      '"dyaplex" or "flow" for starter weights, or a checkpoint',
      'dyaplex',
    )
    .option(
      '--partner <motion>',
      'A\'s real motion (.npz, .bvh, .glb or .vrma), or for a corpus "true" or "shuffled"; only B is generated',
    )
    .option('--turns <file>', 'who speaks when in a mixed recording (RTTM or WebVTT)')
    .addOption(
      secondsOption(
        'for a corpus, how much of each conversation (default: 20 with --partner, else all)',
      ),
    )
    .addOption(avatarOption())
    .addOption(seedOption())
    .addOption(deviceOption())
    .addOption(forceOption())
    .addOption(jsonOption())
    .action(run);
  for (const option of motionFileOptions())
    command.addOption(option.helpGroup('For motion and avatars from elsewhere:'));
  for (const option of controlOptions()) command.addOption(option.helpGroup('For a flow model:'));
  for (const option of [...weightsOptions(), otherWeightsOption(), ...wordsOptions()])
    command.addOption(option);
  return addPairOptions(command);
}

function run(input: string, audioB: string | undefined, options: Options): Promise<void> {
  if (existsSync(input) && statSync(input).isDirectory()) {
    if (options.avatar)
      throw new Error('--avatar is for a single recording; for a corpus, give it to dyad render.');
    refuseOptions(
      options,
      wordsOptions(),
      'is for a single recording; a corpus has its own transcripts',
    );
    if (audioB === undefined && options.turns === undefined) return animateCorpus(input, options);
    throw new Error(`${input} is a folder; give a corpus alone, or name a recording inside it.`);
  }
  if (options.seconds !== undefined)
    throw new Error('--seconds is for a corpus; cut a single recording beforehand.');
  refuseOptions(options, pairOptions(), 'is for a corpus; leave it out');
  return animateRecording(input, audioB, options);
}

async function animateRecording(
  audio: string,
  audioB: string | undefined,
  options: Options,
): Promise<void> {
  const { out, seed, turns } = options;
  const names = Object.keys(FILES);
  const files = names.map((name) => join(out, name));
  const gestures = (options.gesture ?? []).map(({ value }) => value.name);
  const paths = avatarPaths(options);
  refuseToReplaceInputs(files, [audio, audioB, options.partner, paths.a, paths.b, ...gestures]);
  if (!options.force)
    refuseToReplace(files, 'pass --force to replace it, or choose another folder');
  const reading = await readMotionOptions(options);
  const avatars = await readAvatars(options, reading.map);
  for (const who of PEOPLE) await rehearse(avatars[who]);

  const [wordsA, wordsB] = await Promise.all(
    [options.wordsA, options.words].map((path) =>
      path === undefined ? path : readTranscript(path),
    ),
  );
  const transcripts = { a: async () => wordsA, b: async () => wordsB };
  // Before the model, whose speech tower may take an hour to download.
  const voices = await openVoices(audioB === undefined ? [audio] : [audio, audioB], { turns });

  await withAnimator(options, async (animator, device) => {
    const partner =
      options.partner === undefined ? undefined : await readMotionFile(options.partner, reading);
    refuseUnusedMap();
    if (!options.json) console.log(voices.description);

    await writeTogether(out, names, async (staged) => {
      const { motion, faces } = await perform(animator, voices, staged, {
        seed,
        partner,
        transcripts,
      });
      for (const who of PEOPLE) await writeFile(staged(`${who}.npz`), writeNpz(motion[who]));
      const { glb, dropped } = await buildScene(
        { ...avatars.a, motion: motion.a, face: faces.a },
        { ...avatars.b, motion: motion.b, face: faces.b },
      );
      await writeFile(staged(SCENE), glb);
      for (const who of PEOPLE) noteDropped(avatars[who], dropped[who]);
    });

    const { layout, description, duration: seconds } = voices;
    const [a, b] = PEOPLE.map((who) => new Puppet(avatars[who].avatar, avatars[who]).lacks);
    const lacks = { a, b };
    if (options.json) {
      console.log(
        JSON.stringify({ layout, description, seconds, seed, device: device.info, files, lacks }),
      );
      return;
    }
    const width = Math.max(...files.map(({ length }) => length));
    const who = partner ? 'B' : 'two people';
    console.log(
      `Animated ${who} for ${seconds.toFixed(1)} s on ${device.info.name}, with seed ${seed}:`,
    );
    Object.values(FILES).forEach((what, i) => console.log(`  ${files[i].padEnd(width)}  ${what}`));
    for (const person of PEOPLE) {
      const lacking = describeLacks(lacks[person]).join(', ');
      if (lacking) console.log(`${person.toUpperCase()}'s avatar moves without ${lacking}.`);
    }
    console.log(
      `To watch, drop ${files[0]} on https://gltf-viewer.donmccurdy.com, or import it in Blender (File > Import > glTF 2.0).`,
    );
  });
}

/** Passes the audio through once: to the model, to the faces, and into the two WAV files. */
async function perform(
  animator: Animator,
  voices: Voices,
  staged: (name: string) => string,
  options: Take,
): Promise<{ motion: Record<'a' | 'b', Motion>; faces: Faces }> {
  const faceStream = new FaceStream(options.seed);
  const pieces: Faces[] = [];
  async function* chunks(): AsyncGenerator<VoiceChunk> {
    for (const who of PEOPLE) await writeFile(staged(`${who}.wav`), wavHeader(voices.samples));
    for await (const chunk of voices) {
      for (const who of PEOPLE) await appendFile(staged(`${who}.wav`), encodePcm16([chunk[who]]));
      pieces.push(faceStream.push(chunk.a, chunk.b));
      yield chunk;
    }
  }
  const source = { samples: voices.samples, [Symbol.asyncIterator]: chunks };
  const motion = await withProgress('Animating', voices.duration, (onProgress) =>
    animator(source, { ...options, onProgress }, voices),
  );
  const [a, b] = PEOPLE.map((who) => concat(pieces.map((piece) => piece[who])));
  return { motion, faces: { a, b } };
}
