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
])('a failure with %j leaves the earlier file', async ([change, message]) => {
  const draw = (seconds) => new Uint8ClampedArray(seconds < 0.5 ? 4 * SIZE : 4);
  await expect(writeVideo(path, { ...VIDEO, ...change }, draw)).rejects.toThrow(message);
  expect(readdirSync(dirname(path))).toEqual(['take.mp4']);
  expect(readFileSync(path, 'utf8')).toBe('an earlier take');
});

test('a disk that fills at the very end leaves the earlier file', async () => {
  replaceFfmpeg(`trap '' XFSZ; ulimit -f 1; exec ffmpeg "$@"`);
  await expect(writeVideo(path, VIDEO, black)).rejects.toThrow(/File too large.*make room/);
  expect(readFileSync(path, 'utf8')).toBe('an earlier take');
});
