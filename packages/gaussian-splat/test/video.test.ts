import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { writeVideo } from '@dyad/gaussian-splat/node';
import { needs } from '@dyad/testing';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';

const VIDEO = { width: 16, height: 8, fps: 4, seconds: 1 };
const SIZE = VIDEO.width * VIDEO.height;
let path;

beforeEach((context) => {
  needs(context, 'ffmpeg');
  path = join(mkdtempSync(join(tmpdir(), 'dyad-')), 'take.mp4');
  writeFileSync(path, 'an earlier take');
  return () => rmSync(dirname(path), { recursive: true });
});

const black = () => new Uint8ClampedArray(4 * SIZE);

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Has a shell script stand in for ffmpeg, which is still on that script's own PATH. */
function replaceFfmpeg(script: string) {
  const folder = scratch();
  const text = `#!/bin/sh\nPATH='${process.env.PATH}'\n${script}\n`;
  writeFileSync(join(folder, 'ffmpeg'), text, { mode: 0o755 });
  vi.stubEnv('PATH', folder);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test('each frame is that of its time, though one array holds them all', async () => {
  const rgba = new Uint8ClampedArray(4 * SIZE);
  await writeVideo(path, VIDEO, (seconds) => rgba.fill(40 + 200 * seconds));
  const options = '-v error -f rawvideo -pix_fmt rgba -'.split(' ');
  const decoded = execFileSync('ffmpeg', ['-i', path, ...options]);
  const greys = [...decoded.filter((_, i) => i % (4 * SIZE) === 0)];
  expect(greys).toEqual([40, 90, 140, 190].map((grey) => expect.closeTo(grey, -1)));
});

test.for([
  [{}, /A frame has 4 bytes/],
  [{ width: 15 }, /even sides/],
  [{ seconds: NaN }, /cannot last NaN s/],
  [{ sounds: ['a', 'b', 'c'] }, /3 sounds/],
  [{ start: Infinity }, /cannot start at Infinity/],
])('a failure with %j leaves the earlier file', async ([change, message]) => {
  const draw = (seconds) => new Uint8ClampedArray(seconds < 0.5 ? 4 * SIZE : 4);
  await expect(writeVideo(path, { ...VIDEO, ...change }, draw)).rejects.toThrow(message);
  expect(readdirSync(dirname(path))).toEqual(['take.mp4']);
  expect(readFileSync(path, 'utf8')).toBe('an earlier take');
});

test('a path that cannot be written is named before anything is drawn', async () => {
  const write = (to) => writeVideo(to, VIDEO, () => expect.unreachable());
  await expect(write(dirname(path))).rejects.toThrow(`${dirname(path)} is a folder;`);
  await expect(write('absent/take.mp4')).rejects.toThrow('There is no folder absent;');
});

test.for([
  [`echo "Unknown encoder 'libx264'" >&2; exit 1`, /install a build that has libx264/],
  ['kill -9 $$', /^ffmpeg failed \(SIGKILL\); try a smaller/],
] as const)('only a lack of libx264 is blamed on it: %s', async ([script, message]) => {
  replaceFfmpeg(`[ "$1" = -version ] || { ${script}; }`);
  await expect(writeVideo(path, VIDEO, black)).rejects.toThrow(message);
});

test('a disk that fills at the very end leaves the earlier file', async () => {
  replaceFfmpeg(`trap '' XFSZ; ulimit -f 1; exec ffmpeg "$@"`);
  await expect(writeVideo(path, VIDEO, black)).rejects.toThrow(/File too large.*make room/);
  expect(readFileSync(path, 'utf8')).toBe('an earlier take');
});

const ffmpeg = (options: string, file: string) =>
  execFileSync('ffmpeg', ['-v', 'error', ...options.split(' ').map((x) => (x === '@' ? file : x))]);

/** A second of a tone that peaks at 0.5. */
const TONE = '-f lavfi -i aevalsrc=0.5*sin(2000*t):d=1';
const SOUNDS = {
  'mono.wav': TONE,
  'stereo.wav': `${TONE} -af pan=stereo|c0=c0|c1=c0 -c:a pcm_f32le`,
  'late.mkv': `-f lavfi -i color=s=16x16:d=1:r=10 ${TONE} -af asetpts=PTS+0.5/TB -c:a pcm_s16le`,
  'surround.wav': `${TONE} -af pan=5.1|FL=c0|FR=c0`,
  'high.aac': TONE,
  'low.aac': `${TONE} -ar 22050`,
  'mute.mp4': '-f lavfi -i color=s=16x16:d=1:r=2',
};

function makeSound(name: string) {
  const file = join(scratch(), name);
  ffmpeg(`${SOUNDS[name]} @`, file);
  return file;
}

test.for([
  [['mono.wav'], 0, [0.5, 0.5], [0.5, 0.5]],
  [['surround.wav'], 0, [0.5, 0.5], [0.5, 0.5]],
  [['stereo.wav', 'mono.wav'], 0, [0.5, 0.5], [0.5, 0.5]],
  [['late.mkv', 'mono.wav'], 0, [0, 0.5], [0.5, 0.5]],
  [['late.mkv', 'mono.wav'], 0.5, [0.5, 0.5], [0.5, 0]],
  [['mono.wav'], 5, [0, 0], [0, 0]],
] as const)('%j from %d s keep their level and their time', async ([names, start, ...wanted]) => {
  await writeVideo(path, { ...VIDEO, start, sounds: names.map(makeSound) }, black);
  const sound = new Float32Array(new Uint8Array(ffmpeg('-i @ -f f32le -ar 8000 -', path)).buffer);
  const peakOf = (side: number, from: number) =>
    Math.max(
      ...sound.subarray(16_000 * from, 16_000 * (from + 0.25)).filter((_, i) => i % 2 === side),
    );
  const peaks = [0, 1].map((side) => [0.125, 0.625].map((from) => peakOf(side, from)));
  expect(peaks).toEqual(wanted.map((side) => side.map((peak) => expect.closeTo(peak, 1))));
});

test('a sound that changes its rate midway is heard once, and ends with the video', async () => {
  const joined = join(scratch(), 'joined.aac');
  const parts = ['high.aac', 'low.aac'].map((name) => readFileSync(makeSound(name)));
  writeFileSync(joined, Buffer.concat(parts));
  await writeVideo(path, { ...VIDEO, seconds: 1.5, sounds: [joined] }, black);
  expect(ffmpeg('-i @ -f u8 -ac 1 -ar 8000 -', path).length / 8000).toBeCloseTo(1.5, 1);
});

test('a sound that cannot be used is named before anything is drawn', async () => {
  const draw = vi.fn(black);
  for (const [sound, message] of [
    ['absent.wav', /^There is no file absent.wav;/],
    [makeSound('mute.mp4'), /mute.mp4 has no sound track;/],
    [path, /^ffmpeg cannot read .*take.mp4 \(.*Invalid data.*\); convert/],
  ] as const) {
    await expect(writeVideo(path, { ...VIDEO, sounds: [sound] }, draw)).rejects.toThrow(message);
  }
  expect(draw).not.toHaveBeenCalled();
  expect(readdirSync(dirname(path))).toEqual(['take.mp4']);
});
