import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';

/** When the end of its file cannot be written, ffmpeg 5 says so and exits with 0 all the same. */
const UNWRITTEN = /Error (?:writing trailer|closing file).*: (.+)/;

export interface Video {
  /** In pixels, and even. */
  width: number;
  height: number;
  fps: number;
  seconds: number;
  /** One sound file, which plays as it is, or those of the left and right channels. */
  sounds?: readonly string[];
  /** The second of the sounds at which to begin. */
  start?: number;
  /** For the file's `comment` tag. */
  comment?: string;
}

/** The picture at a time from the video's start: [height, width, 4] RGBA, as `toBytes` gives it. */
type Draw = (seconds: number) => Uint8ClampedArray | Promise<Uint8ClampedArray>;

export function expectFfmpeg(): void {
  if (spawnSync('ffmpeg', ['-version']).status === 0) return;
  throw new Error('An MP4 needs ffmpeg on the PATH; install it.');
}

/**
 * Writes an MP4, and asks `draw` for each frame as ffmpeg is ready for it. A file at `path` is
 * replaced only by a whole video.
 */
export async function writeVideo(path: string, video: Video, draw: Draw): Promise<void> {
  checkVideo(video);
  checkPath(path);
  expectFfmpeg();
  const staging = await mkdtemp(join(dirname(path), '.partial-'));
  try {
    await encode(join(staging, 'video'), video, draw);
    await rename(join(staging, 'video'), path);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

function checkVideo({ width, height, fps, seconds, sounds = [], start = 0 }: Video): void {
  if (![width, height].every((side) => side > 0 && side % 2 === 0))
    throw new Error(`Players need a video with even sides, not ${width} by ${height}.`);
  if (![fps, seconds].every((value) => value > 0 && value < Infinity))
    throw new Error(`A video cannot last ${seconds} s at ${fps} fps; give numbers above 0.`);
  if (sounds.length > 2)
    throw new Error(`Got ${sounds.length} sounds; give one, or a left and a right.`);
  if (!Number.isFinite(start)) throw new Error(`A video cannot start at ${start}; give seconds.`);
}

function checkPath(path: string): void {
  const isFolder = (name: string): boolean => existsSync(name) && statSync(name).isDirectory();
  if (isFolder(path)) throw new Error(`${path} is a folder; name the file to write.`);
  if (!isFolder(dirname(path)))
    throw new Error(`There is no folder ${dirname(path)}; make it, or choose another.`);
}

const framesOf = ({ fps, seconds }: Video): number => Math.max(1, Math.round(seconds * fps));

async function encode(path: string, video: Video, draw: Draw): Promise<void> {
  const ffmpeg = spawn('ffmpeg', argumentsFor(path, video), { stdio: ['pipe', 'ignore', 'pipe'] });
  let complaint: string | undefined;
  let unwritten: string | undefined;
  createInterface(ffmpeg.stderr).on('line', (line) => {
    complaint ||= line.trim();
    unwritten ??= UNWRITTEN.exec(line)?.[1];
  });
  const stop = (): boolean => ffmpeg.kill('SIGKILL');
  process.once('exit', stop);

  const { width, height, fps } = video;
  let drawingError: unknown;
  async function drawFrame(frame: number): Promise<Uint8Array> {
    try {
      const rgba = await draw(frame / fps);
      // A copy, since `draw` may reuse its array while this one waits in the pipe.
      if (rgba.length === 4 * width * height) return new Uint8Array(rgba);
      throw new Error(`A frame has ${rgba.length} bytes; draw ${width} by ${height} in RGBA.`);
    } catch (error) {
      drawingError = error;
      stop();
      throw error;
    }
  }
  async function* frames(): AsyncGenerator<Uint8Array> {
    for (let frame = 0; frame < framesOf(video); frame++) yield await drawFrame(frame);
  }
  const [fed] = await Promise.allSettled([pipeline(frames, ffmpeg.stdin), once(ffmpeg, 'close')]);
  process.off('exit', stop);
  if (drawingError) throw drawingError;
  if (unwritten)
    throw new Error(`The video could not be written (${unwritten}); make room on the disk.`);
  if (fed.status === 'fulfilled' && ffmpeg.exitCode === 0) return;
  const reason = complaint || (ffmpeg.signalCode ?? 'it stopped early');
  const remedy = /Unknown encoder|'crf'/.test(reason)
    ? 'install a build that has libx264'
    : 'try a smaller picture, or another ffmpeg';
  throw new Error(`ffmpeg failed (${reason}); ${remedy}.`);
}

/** The prefix keeps a name with a colon or a leading dash from meaning anything else. */
const file = (name: string): string => `file:${resolve(name)}`;

/** The seconds by which a file's sound starts after its picture. Throws if it has none. */
function delayOf(sound: string): number {
  if (!existsSync(sound)) throw new Error(`There is no file ${sound}; check the path.`);
  const first = '-map 0:a:0 -frames:a 1 -af ashowinfo -f null -'.split(' ');
  const { status, stderr } = spawnSync('ffmpeg', ['-i', file(sound), ...first], {
    encoding: 'utf8',
  });
  if (status === 0) return Number(/ pts_time:(\S+)/.exec(stderr)?.[1] ?? 0);
  if (stderr.includes('matches no streams'))
    throw new Error(`${sound} has no sound track; give a file that has.`);
  const reason = stderr
    .trim()
    .split('\n')
    .at(-1)
    ?.replace(`${file(sound)}: `, '');
  throw new Error(`ffmpeg cannot read ${sound} (${reason}); convert it to WAV.`);
}

function argumentsFor(path: string, video: Video): string[] {
  const { width, height, fps, sounds = [], start = 0, comment = '' } = video;
  const delays = sounds.map(delayOf);
  const [from, to] = [start, start + framesOf(video) / fps].map((time) => time.toFixed(6));
  const fitted = (sound: number, layouts: string): string =>
    [
      // Silence fills a gap, as in `openAudio`.
      `[${sound + 1}:a]aresample=48000:min_comp=0.1` +
        // Mono is the mean of the channels.
        (layouts === 'mono' ? ':rematrix_maxval=1' : '') +
        // Only where it is needed: it would pad again each time that a sound changes its format.
        (delays[sound] > 0.1 ? ':first_pts=0' : ''),
      `aformat=channel_layouts=${layouts}`,
      // Seeking would be quicker, but fails past the end of a sound.
      `apad,atrim=start=${from}:end=${to},asetpts=PTS-(${from})/TB`,
    ].join(',');
  const soundFilters = [
    [],
    // ffmpeg's own way from mono to stereo is 3 dB quieter.
    [`${fitted(0, 'mono|stereo')},pan=stereo|FL=FL+FC|FR=FR+FC[sound]`],
    [
      `${fitted(0, 'mono')}[a]`,
      `${fitted(1, 'mono')}[b]`,
      '[a][b]join=inputs=2:channel_layout=stereo:map=0.0-FL|1.0-FR[sound]',
    ],
  ][sounds.length];
  const picture = '[0:v]scale=out_color_matrix=bt709:out_range=tv,format=yuv420p[picture]';
  return [
    ['-v', 'error', '-f', 'rawvideo', '-pixel_format', 'rgba'],
    ['-video_size', `${width}x${height}`, '-framerate', String(fps), '-i', 'pipe:0'],
    sounds.flatMap((sound) => ['-i', file(sound)]),
    ['-filter_complex', [picture, ...soundFilters].join(';'), '-map', '[picture]'],
    sounds.length > 0 ? ['-map', '[sound]', '-c:a', 'aac', '-b:a', '160k'] : [],
    ['-c:v', 'libx264', '-crf', '18'],
    ['-colorspace', 'bt709', '-color_primaries', 'bt709', '-color_trc', 'iec61966-2-1'],
    ['-map_metadata', '-1', '-metadata', `comment=${comment}`],
    ['-movflags', '+faststart', '-f', 'mp4', file(path)],
  ].flat();
}
