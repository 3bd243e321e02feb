import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { encodeWav } from '@dyad/audio';
import { createSplats, SH_CONSTANT, writePly } from '@dyad/gaussian-splat';
import { createMotion, JOINT, POSE_SIZE, writeNpz } from '@dyad/smplx';
import { expectClose, needs, testData } from '@dyad/testing';
import { PNG } from 'pngjs';
import { describe, expect, test } from 'vitest';
import { parseCameras } from '../src/cameras.js';
import { BIN, workspace } from './run.js';

const CAMERA = {
  width: 40,
  height: 30,
  fx: 40,
  fy: 40,
  cx: 20.5,
  cy: 15.5,
  worldToCamera: [
    [1, 0, 0, 0],
    [0, 1, 0, 0],
    [0, 0, 1, 4],
    [0, 0, 0, 1],
  ],
};
const QUICK = ['--splats', '50000', '--device', 'wasm'];
const SLOW = { timeout: 120_000 };

function readPng(path: string) {
  const { width, height, data } = PNG.sync.read(readFileSync(path));
  const at = (x: number, y: number) => [...data.subarray(4 * (y * width + x)).subarray(0, 4)];
  return { width, height, data, at };
}

/** The mean x and y of the pixels of which `matches` is true, and their number. */
function centroid({ width, data }, matches: (rgb: Uint8Array, x: number) => boolean) {
  let [x, y, count] = [0, 0, 0];
  for (let pixel = 0; pixel < data.length / 4; pixel++) {
    if (!matches(data.subarray(4 * pixel, 4 * pixel + 3), pixel % width)) continue;
    [x, y, count] = [x + (pixel % width), y + Math.floor(pixel / width), count + 1];
  }
  return { x: x / count, y: y / count, count };
}

/** Three balls of opacity 0.5: a warm grey at the origin, red along +X and green along -Y. */
function withBalls() {
  const space = workspace();
  const splats = createSplats(3);
  splats.means.set([0, 0, 0, 1, 0, 0, 0, -1, 0]);
  splats.logScales.fill(Math.log(0.1));
  splats.opacities.fill(0.5);
  splats.harmonics.set([0.8, 0.6, 0.4, 1, 0, 0, 0, 1, 0].map((c) => (c - 0.5) / SH_CONSTANT));
  writeFileSync(space.path('balls.ply'), writePly(splats));
  writeFileSync(space.path('camera.json'), JSON.stringify(CAMERA));
  const render = (...args) => {
    space.dyad('render', 'balls.ply', '-o', 'out.png', '--force', '--device', 'wasm', ...args);
    return readPng(space.path('out.png'));
  };
  return { ...space, render };
}

describe('a splat file', SLOW, () => {
  test('is composited over the background, with no tone curve', () => {
    const { render } = withBalls();
    const picture = render('--camera', 'camera.json', '--background', '0,0.2,0.8');
    expect(picture).toMatchObject({ width: 40, height: 30 });
    expect(picture.at(20, 15)).toEqual([102, 102, 153, 255]);
    expect(picture.at(0, 0)).toEqual([0, 51, 204, 255]);
    expect(render('--camera', 'camera.json', '--background', '0,51,204').data).toEqual(
      picture.data,
    );
    const clear = render('--camera', 'camera.json', '--background', 'none');
    expectClose(clear.at(20, 15), [204, 153, 102, 127.5], 0.005);
    expect(clear.at(0, 0)[3]).toBe(0);
  });

  test('is the same on WebGPU', (context) => {
    needs(context, 'webgpu');
    const { render } = withBalls();
    const [cpu, gpu] = ['wasm', 'webgpu'].map((kind) =>
      render('--size', '64x48', '--device', kind),
    );
    expect(Math.max(...cpu.data.filter((_, i) => i % 4 === 0))).toBeGreaterThan(100);
    expect(Math.max(...cpu.data.map((byte, i) => Math.abs(byte - gpu.data[i])))).toBeLessThan(2);
  });

  test('is framed, and turned by --up and --orbit', () => {
    const { render } = withBalls();
    const redFromGreen = (...args) => {
      const picture = render('--size', '80x60', ...args);
      const red = centroid(picture, ([r, g]) => r > 40 && g < 5);
      const green = centroid(picture, ([r, g]) => g > 40 && r < 5);
      return [Math.sign(red.x - green.x), Math.sign(red.y - green.y)];
    };
    expect(redFromGreen()).toEqual([1, 1]);
    expect(redFromGreen('--up', 'y')).toEqual([1, -1]);
    expect(redFromGreen('--orbit', '180')).toEqual([-1, 1]);
  });

  test('is seen from any view of a list, at any size', () => {
    const { render, path } = withBalls();
    const views = [CAMERA, { ...CAMERA, cx: 10.5, image: 'day 1/images\\left.png' }];
    writeFileSync(path('views.json'), `\uFEFF${JSON.stringify(views)}`);
    const grey = (...args) =>
      centroid(render('--camera', 'views.json', ...args), ([, , blue]) => blue > 10).x;
    expect([grey(), grey('--view', '1'), grey('--view', 'left')]).toEqual([20, 10, 10]);
    expect(grey('--view', '1', '--size', '120x90')).toBe(31);
  });

  test('is seen by a camera with more pixels than a picture may have, given --size', () => {
    const { render, refusal, path } = withBalls();
    const large = { width: 9600, height: 7200, fx: 9600, fy: 9600, cx: 4920, cy: 3720 };
    writeFileSync(path('large.json'), JSON.stringify({ ...CAMERA, ...large }));
    const args = ['--camera', 'large.json'];
    expect(render(...args, '--size', '40x30').data).toEqual(render('--camera', 'camera.json').data);
    expect(refusal('render', 'balls.ply', '-o', 'a.png', ...args)).toContain('a smaller --size');
  });

  test('may be a real capture, with a report', (context) => {
    const { dyad, path } = workspace();
    const file = testData(context, 'splats/playcanvas/guitar.compressed.ply');
    const report = JSON.parse(
      dyad('render', file, '-o', 'new/g.PNG', '--size', '90x120', '--json'),
    );
    expect(report).toMatchObject({ file: 'new/g.PNG', width: 90, height: 120, splats: 90_854 });
    const wood = centroid(readPng(path('new/g.PNG')), ([r, , b]) => r > b + 15);
    expect(wood.count).toBeGreaterThan(200);
    expect(Math.abs(wood.x - 45)).toBeLessThan(15);
  });

  test('mistakes get one line and leave nothing', () => {
    const { refusal, path } = withBalls();
    writeFileSync(path('taken.png'), 'mine');
    writeFileSync(path('bad.ply'), 'ply\nnonsense');
    const before = readdirSync(path());
    for (const [args, message] of [
      ['absent.ply -o new/a.png', /absent.ply: There is no such file/],
      ['bad.ply -o new/a.png', /^error: bad.ply: /],
      ['balls.ply -o a.jpg', /end the name in .png or .mp4/],
      ['balls.ply -o a.mp4', /not a conversation/],
      ['balls.ply -o taken.png', /--force/],
      ['taken.png -o taken.png --force', /is an input/],
      ['balls.ply -o a.png --background 300,0,0', /r,g,b/],
      ['balls.ply -o a.png --size 0x9', /1280x720/],
      ['balls.ply -o a.png --times 1', /--times does not apply/],
      ['balls.ply -o a.png --camera taken.png', /taken.png: This is not JSON/],
      ['balls.ply -o a.png --camera camera.json --view 1', /from 0 to 0/],
      ['. -o a.png', /There is no a.npz/],
    ]) {
      expect(refusal('render', ...args.split(' '))).toMatch(message);
    }
    expect(readdirSync(path())).toEqual(before);
    expect(readFileSync(path('taken.png'), 'utf8')).toBe('mine');
  });
});

describe('camera files', () => {
  test('name what is wrong', () => {
    const parse = (json) => () => parseCameras(JSON.parse(JSON.stringify(json)));
    expect(parse([])).toThrow(/empty/);
    expect(parse({ ...CAMERA, width: '40' })).toThrow(/"width" is "40"/);
    expect(parse(null)).toThrow(/lacks width/);
    expect(parse([CAMERA, { ...CAMERA, fx: undefined }])).toThrow(/^Camera 1: .*lacks fx;/);
    expect(parse({ ...CAMERA, worldToCamera: CAMERA.worldToCamera.flat() })).toThrow(/four rows/);
  });

  test("may be the Buddha's", (context) => {
    const file = testData(context, 'splats/multiview-buddha/cameras.json');
    const views = parseCameras(JSON.parse(readFileSync(file, 'utf8')));
    expect(views).toHaveLength(13);
    expect(views[0]).toMatchObject({ image: '00006.png', width: 684, height: 385 });
  });
});

/** Two seconds. A hums 300 Hz; at one second B starts on 900 Hz, and A bows. */
function withConversation(folder = 'talk') {
  const space = workspace();
  mkdirSync(space.path(folder));
  for (const who of ['a', 'b']) {
    const motion = createMotion(60, 30);
    for (let frame = 30; who === 'a' && frame < 60; frame++)
      motion.rotations.set([0.6, 0, 0, 0.8], frame * POSE_SIZE + 4 * JOINT.spine1);
    const voice = Float32Array.from({ length: 48_000 }, (_, i) =>
      who === 'b' && i < 24_000 ? 0 : 0.3 * Math.sin((Math.PI * i * (who === 'a' ? 1 : 3)) / 40),
    );
    writeFileSync(space.path(folder, `${who}.npz`), writeNpz(motion));
    writeFileSync(space.path(folder, `${who}.wav`), encodeWav([voice]));
  }
  return space;
}

const isHerShirt = ([r, g, b]) => r > 110 && r > 2 * g && r > 2 * b;
const isHisShirt = ([r, , b]) => b > 120 && b > r + 30;

describe('a conversation', SLOW, () => {
  test('becomes a sheet of moments, with A on the left', () => {
    const { dyad, path } = withConversation();
    // Neither another letter case nor a stray file makes it an unzipped SOG.
    renameSync(path('talk', 'a.wav'), path('talk', 'A.WAV'));
    writeFileSync(path('talk', 'meta.json'), '{}');
    const args = ['-o', 'sheet.png', '--moments', '2', '--size', '160x100', '--json', ...QUICK];
    expect(JSON.parse(dyad('render', 'talk', ...args)).times).toEqual([0.5, 1.5]);
    const sheet = readPng(path('sheet.png'));
    expect(sheet).toMatchObject({ width: 320, height: 100 });
    const [[a1, b1], [a2, b2]] = [0, 1].map((tile) =>
      [isHerShirt, isHisShirt].map((is) =>
        centroid(sheet, (rgb, x) => Math.floor(x / 160) === tile && is(rgb)),
      ),
    );
    expect(a1.x).toBeLessThan(60);
    expect(b1.x).toBeGreaterThan(100);
    expect(a2.y - a1.y).toBeGreaterThan(5);
    expect(b2.x - b1.x).toBeCloseTo(160, 0);
  });

  test('leaves the spare place of a sheet in the background colour', () => {
    const { dyad, path } = withConversation();
    dyad(
      'render',
      'talk',
      '-o',
      'sheet.png',
      '--moments',
      '3',
      '--size',
      '20x20',
      '--background',
      '0,0,1',
      ...QUICK,
    );
    expect(readPng(path('sheet.png')).at(30, 30)).toEqual([0, 0, 255, 255]);
  });

  test('becomes a tagged MP4, with A on the left channel and B on the right', (context) => {
    needs(context, 'ffmpeg');
    const folder = "it's a [talk], 100%";
    const { dyad, path } = withConversation(folder);
    const span = ['--start', '0.6', '--seconds', '0.8', '--fps', '5', '--background', '40,200,90'];
    dyad('render', folder, '-o', 'talk.mp4', '--size', '160x100', ...span, ...QUICK);
    const output = (program, args) =>
      spawnSync(program, ['-v', 'error', '-i', path('talk.mp4'), ...args.split(' ')]).stdout;

    const { format, streams } = JSON.parse(
      output('ffprobe', '-of json -show_format -show_streams'),
    );
    expect(format.tags.comment).toMatch(/generated/i);
    expect(Math.abs(format.duration - 0.8)).toBeLessThan(0.05);
    expect(streams).toMatchObject([
      { codec_name: 'h264', pix_fmt: 'yuv420p', width: 160, height: 100, nb_frames: '4' },
      { codec_name: 'aac', channels: 2 },
    ]);

    const pixels = output('ffmpeg', '-f rawvideo -pix_fmt rgba -');
    const frames = [0, 1, 2, 3].map((i) => pixels.subarray(64_000 * i, 64_000 * (i + 1)));
    [40, 200, 90].forEach((byte, c) => expect(Math.abs(frames[0][c] - byte)).toBeLessThan(4));
    const heights = frames.map((data) => centroid({ width: 160, data }, isHerShirt).y);
    expect(heights.map((y) => y - heights[0] > 5)).toEqual([false, false, true, true]);

    const sound = output('ffmpeg', '-f f32le -ar 24000 -');
    /** The amplitude of a tone in a channel, over 0.2 s. */
    const level = (channel: number, hertz: number, seconds: number) => {
      let [sine, cosine] = [0, 0];
      for (let i = 0; i < 4800; i++) {
        const value = sound.readFloatLE(4 * (2 * (24_000 * seconds + i) + channel));
        sine += value * Math.sin((2 * Math.PI * hertz * i) / 24_000);
        cosine += value * Math.cos((2 * Math.PI * hertz * i) / 24_000);
      }
      return Math.hypot(sine, cosine) / 2400;
    };
    const levels = (seconds) =>
      [0, 1].flatMap((side) => [300, 900].map((hz) => level(side, hz, seconds)));
    expectClose(levels(0.125), [0.3, 0, 0, 0], 0.02);
    expectClose(levels(0.5), [0.3, 0, 0, 0.3], 0.02);
  });

  test('mistakes get one line and leave nothing', (context) => {
    needs(context, 'ffmpeg');
    const { refusal, path } = withConversation();
    for (const [args, message] of [
      ['-o a.png --times 1,3', /lasts 2.00 s.*not 3/],
      ['-o a.mp4 --start 2', /lasts 2.00 s/],
      ['-o a.mp4 --size 161x100', /--size 162x100/],
      ['-o a.mp4 --background none', /transparent/],
      ['-o a.png --moments 100 --size 4000x100', /fewer moments/],
    ]) {
      expect(refusal('render', 'talk', ...args.split(' '))).toMatch(message);
    }
    writeFileSync(path('talk', 'b.npz'), writeNpz(createMotion(300, 30)));
    expect(refusal('render', 'talk', '-o', 'a.png')).toMatch(/2.0 and 10.0 s/);
    expect(readdirSync(path())).toEqual(['talk']);
  });

  test('an ffmpeg that is absent or fails is named, and nothing is left', () => {
    const { path } = withConversation();
    mkdirSync(path('bin'));
    const args = [BIN, 'render', 'talk', '-o', 'a.mp4', '--size', '64x40', ...QUICK];
    const run = () =>
      spawnSync(process.execPath, args, {
        cwd: path(),
        env: { PATH: path('bin') },
        encoding: 'utf8',
      });
    expect(run().stderr).toMatch(/^error: An MP4 needs ffmpeg.*\n$/);
    const script = '#!/bin/sh\ncase "$*" in *libx264*) echo Unknown encoder >&2; exit 1; esac\n';
    writeFileSync(path('bin', 'ffmpeg'), script, { mode: 0o755 });
    expect(run()).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^error: .*Unknown encoder.*\n$/),
    });
    expect(readdirSync(path())).toEqual(['bin', 'talk']);
  });
});

test('--antialias fades a splat by its share of the dilated area', () => {
  // The ball's variance is 1 square pixel, so a dilation of 1 halves its opacity of 0.5.
  const { at } = withBalls().render(
    '--camera',
    'camera.json',
    '--antialias',
    '1',
    '--background',
    'none',
  );
  expect(at(20, 15)[3]).toBe(64);
});
