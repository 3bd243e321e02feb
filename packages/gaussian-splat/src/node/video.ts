import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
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
  expectFfmpeg();
  const staging = await mkdtemp(join(dirname(path), '.partial-'));
  try {
    await encode(join(staging, 'video'), video, draw);
    await rename(join(staging, 'video'), path);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

function checkVideo({ width, height, fps, seconds, sounds = [] }: Video): void {
  if (![width, height].every((side) => side > 0 && side % 2 === 0))
    throw new Error(`Players need a video with even sides, not ${width} by ${height}.`);
  if (![fps, seconds].every((value) => value > 0 && value < Infinity))
    throw new Error(`A video cannot last ${seconds} s at ${fps} fps; give numbers above 0.`);
  if (sounds.length > 2)
    throw new Error(`Got ${sounds.length} sounds; give one, or a left and a right.`);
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
  throw new Error(`ffmpeg failed (${reason}); it needs libx264, and room on the disk.`);
}

function argumentsFor(path: string, video: Video): string[] {
  const { width, height, fps, sounds = [], start = 0, comment = '' } = video;
  // The prefix keeps a name with a colon or a leading dash from meaning anything else.
  const file = (name: string): string => `file:${resolve(name)}`;
  const seconds = (framesOf(video) / fps).toFixed(6);
  const fitted = (layout: string): string =>
    `aresample=48000,aformat=channel_layouts=${layout},apad,atrim=duration=${seconds}`;
  const soundFilters = [
    [],
    [`[1:a]${fitted('stereo')}[sound]`],
    [
      `[1:a]${fitted('mono')}[a]`,
      `[2:a]${fitted('mono')}[b]`,
      '[a][b]join=inputs=2:channel_layout=stereo:map=0.0-FL|1.0-FR[sound]',
    ],
  ][sounds.length];
  const picture = '[0:v]scale=out_color_matrix=bt709:out_range=tv,format=yuv420p[picture]';
  return [
    ['-v', 'error', '-f', 'rawvideo', '-pixel_format', 'rgba'],
    ['-video_size', `${width}x${height}`, '-framerate', String(fps), '-i', 'pipe:0'],
    sounds.flatMap((sound) => ['-ss', start.toFixed(6), '-i', file(sound)]),
    ['-filter_complex', [picture, ...soundFilters].join(';'), '-map', '[picture]'],
    sounds.length > 0 ? ['-map', '[sound]', '-c:a', 'aac', '-b:a', '160k'] : [],
    ['-c:v', 'libx264', '-crf', '18'],
    ['-colorspace', 'bt709', '-color_primaries', 'bt709', '-color_trc', 'iec61966-2-1'],
    ['-map_metadata', '-1', '-metadata', `comment=${comment}`],
    ['-movflags', '+faststart', '-f', 'mp4', file(path)],
  ].flat();
}
