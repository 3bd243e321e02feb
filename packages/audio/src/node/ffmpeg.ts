import { spawn } from 'node:child_process';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { toByteFile } from '../decode/bytes.js';
import { checked, damaged, repeatable, truncated, type AudioSource } from '../decode/source.js';
import { deinterleaveFloats, openWav } from '../decode/wav.js';

/** Containers that hold their own sound. Playlists, which name other files, are left out. */
const FORMATS =
  'mov,matroska,avi,mpeg,mpegts,flv,asf,mxf,ogg,aac,ac3,eac3,aiff,amr,ape,au,caf,flac,mp3,' +
  'nistsphere,w64,wav,wv';
/**
 * Sound may start after the picture, or drop out. Without silence there, all that follows is early.
 * Gaps under 0.1 s are left closed, since a codec's own delay looks like one.
 */
const MIN_GAP_SECONDS = 0.1;
const FILL_GAPS = `aresample=min_comp=${MIN_GAP_SECONDS}`;
/** MPEG streams begin at about 1.4 s. */
const MAX_START_SECONDS = 2;
const LOG_LIMIT = 2 ** 16;
const ENDS_EARLY = /moov atom not found|partial file|ended prematurely|corrupt input packet/i;

/** Opens the first sound track of anything else that ffmpeg reads. */
export async function openWithFfmpeg(path: string): Promise<AudioSource> {
  // Converting one frame gives the format on standard output, and the length and its time in the log.
  const probe = run(path, ['-v', 'info', '-frames:a', '1', '-af', 'ashowinfo', '-f', 'wav']);
  const header = await buffer(probe.output);
  const { succeeded, log } = await probe.ended;
  if (!succeeded) throw whyUnreadable(log);
  const { sampleRate, channels } = await openWav(toByteFile(header));
  const delay = Number(/ pts_time:(\S+)/.exec(log)?.[1]);
  const chunks = repeatable(async function* () {
    // ffmpeg's `first_pts` would add this, but again each time that the sound changes its format.
    let left = delay > MIN_GAP_SECONDS ? Math.round(delay * sampleRate) : 0;
    for (; left > 0; left -= sampleRate)
      yield Array.from({ length: channels }, () => new Float32Array(Math.min(left, sampleRate)));
    yield* decode(path, channels);
  });
  return checked({ sampleRate, channels, duration: statedDuration(log), chunks });
}

async function* decode(path: string, channels: number): AsyncGenerator<Float32Array[]> {
  const ffmpeg = run(path, ['-v', 'error', '-xerror', '-af', FILL_GAPS, '-f', 'f32le']);
  try {
    let rest = Buffer.alloc(0);
    for await (const piece of ffmpeg.output) {
      const bytes = Buffer.concat([rest, piece]);
      const whole = bytes.length - (bytes.length % (4 * channels));
      rest = bytes.subarray(whole);
      if (whole > 0) yield deinterleaveFloats(bytes.subarray(0, whole), channels);
    }
    const { succeeded, log } = await ffmpeg.ended;
    if (ENDS_EARLY.test(log)) throw truncated();
    if (!succeeded) throw damaged('ffmpeg cannot decode it');
  } finally {
    ffmpeg.stop();
  }
}

interface Run {
  output: AsyncIterable<Uint8Array>;
  ended: Promise<{ succeeded: boolean; log: string }>;
  stop(): void;
}

function run(path: string, options: string[]): Run {
  const args = [
    ['-nostdin', '-hide_banner', '-protocol_whitelist', 'file', '-format_whitelist', FORMATS],
    // The prefix keeps a name such as `-y` or `http:talk.m4a` a file name.
    ['-i', `file:${resolve(path)}`],
    ['-map', '0:a:0', '-map_metadata', '-1', '-c:a', 'pcm_f32le', ...options, 'pipe:1'],
  ];
  const child = spawn('ffmpeg', args.flat(), { stdio: ['ignore', 'pipe', 'pipe'] });
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    log = (log + text).slice(-LOG_LIMIT);
  });
  const ended: Run['ended'] = new Promise((done, fail) => {
    child.on('close', (code) => done({ succeeded: code === 0, log }));
    child.on('error', (cause) => fail(cannotStart(cause)));
  });
  // The failure is awaited only after the output ends; until then it must not count as unhandled.
  ended.catch(() => undefined);
  return { output: child.stdout, ended, stop: () => child.kill('SIGKILL') };
}

function cannotStart(cause: Error): Error {
  return new Error(
    'This is not WAV, FLAC, MP3 or Ogg audio, and ffmpeg, which reads M4A and video, is not on the PATH; ' +
      'install ffmpeg or convert the file to WAV.',
    { cause },
  );
}

function whyUnreadable(log: string): Error {
  // ffmpeg guesses from the extension when it does not know the content, and says so.
  if (ENDS_EARLY.test(log) && !log.includes('detected only with low score')) return truncated();
  if (log.includes('matches no streams')) {
    return new Error('The file has no sound track; give one that has.');
  }
  return new Error('This is not an audio file that dyad or ffmpeg reads; convert it to WAV.');
}

function statedDuration(log: string): number | undefined {
  const match = /^ {2}Duration: (\d+):(\d+):([\d.]+)/m.exec(log);
  if (!match || log.includes('Estimating duration from bitrate')) return undefined;
  // A piece of a longer recording keeps its times, and some containers then state where it ends.
  if (Number(/^ {2}Duration: .*start: ([\d.]+)/m.exec(log)?.[1]) > MAX_START_SECONDS)
    return undefined;
  return match.slice(1).reduce((seconds, part) => seconds * 60 + Number(part), 0);
}
