import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createSplats, lookAt, readSplats, renderOnCpu, toBytes } from '@dyad/gaussian-splat';
import { psnr } from '@dyad/gaussian-splat/training';
import { needs } from '@dyad/testing';
import jpeg from 'jpeg-js';
import { PNG } from 'pngjs';
import { expect, test } from 'vitest';
import { readPhotographs } from '../src/photographs.js';
import { workspace } from './run.js';

const subject = createSplats(2);
subject.means.set([-0.5, 0, 0, 0.5, 0.3, 0.2]);
subject.logScales.fill(-1.3);
subject.harmonics.set([1.5, -1, -1, -1, -1, 1.5]);

const viewFrom = (turn, side = 32) => {
  const camera = lookAt({
    eye: [4 * Math.sin(turn), Math.sin(3 * turn), 4 * Math.cos(turn)],
    target: [0, 0, 0],
    width: side,
    height: side,
  });
  return { camera, pixels: toBytes(renderOnCpu([{ cloud: subject }], camera), [0, 0, 0]) };
};

/** Twelve images, of which the first is a JPEG twice the size that its camera says. */
function withImages() {
  const space = workspace();
  mkdirSync(space.path('images'));
  const cameras = Array.from({ length: 12 }, (_, i) => {
    const side = i === 0 ? 64 : 32;
    const image = { width: side, height: side, data: Buffer.from(viewFrom(i / 2, side).pixels) };
    const name = i === 0 ? 'FIRST.JPG' : `${i}.png`;
    writeFileSync(
      space.path('images', name),
      i === 0 ? jpeg.encode(image, 95).data : PNG.sync.write(image),
    );
    return { image: name, ...viewFrom(i / 2).camera };
  });
  writeFileSync(space.path('images/cameras.json'), JSON.stringify(cameras));
  return { ...space, cameras };
}

test('images become a PLY that looks like them from a new side, and one seed repeats', async () => {
  const { dyad, path } = withImages();
  const settings = ['--steps', '400', '--count', '60', '--hold-out', '4'];
  const report = JSON.parse(dyad('fit', 'images', '-o', 'new/one.ply', ...settings, '--json'));
  expect([report.training.images, report.heldOut.images]).toEqual([9, 3]);
  const cloud = await readSplats(readFileSync(path('new/one.ply')));
  const scores = [3, 7, 11]
    .map((i) => viewFrom(i / 2))
    .map((view) => psnr(renderOnCpu([{ cloud }], view.camera), view, [0, 0, 0]));
  expect(Math.min(...scores)).toBeGreaterThan(28);
  expect(report.heldOut.psnr).toBeCloseTo((scores[0] + scores[1] + scores[2]) / 3, 1);

  expect(dyad('fit', 'images', '-o', 'two.ply', ...settings)).toMatch(
    /dB on the 3 images kept out/,
  );
  expect(readFileSync(path('two.ply')).equals(readFileSync(path('new/one.ply')))).toBe(true);
});

test("a fit on WebGPU is scored there, and the score is the CPU's", async (context) => {
  needs(context, 'webgpu');
  const { dyad, path } = withImages();
  const settings = ['--steps', '2', '--count', '60', '--hold-out', '12', '--device', 'webgpu'];
  const { heldOut } = JSON.parse(dyad('fit', 'images', '-o', 'x.ply', ...settings, '--json'));
  const [cloud, view] = [await readSplats(readFileSync(path('x.ply'))), viewFrom(11 / 2)];
  expect(heldOut.psnr).toBeCloseTo(psnr(renderOnCpu([{ cloud }], view.camera), view, [0, 0, 0]), 1);
});

test('images are known by their content', async () => {
  const { path, cameras } = withImages();
  const read = async (list) => {
    writeFileSync(path('other.json'), JSON.stringify(list));
    return readPhotographs(path('images'), path('other.json'), 800);
  };
  const [photo, png] = ['FIRST.JPG', '1.png'].map((name) => readFileSync(path('images', name)));
  writeFileSync(path('images/photo.png'), photo);
  writeFileSync(path('images/padded'), Buffer.concat([png, Buffer.alloc(9)]));
  const renamed = ['photo.png', 'padded'].map((image, i) => ({ ...cameras[i], image }));
  expect(await read(renamed)).toEqual(await read(cameras.slice(0, 2)));

  // The frame's height and width follow its marker, its length and its depth.
  photo.writeUInt32BE(0x3000_4000, photo.indexOf('ffc0', 0, 'hex') + 5);
  writeFileSync(path('images/photo.png'), photo);
  await expect(read(renamed)).rejects.toThrow('too many pixels');
});

test('mistakes get one line, and leave nothing', () => {
  const { refusal, path, cameras } = withImages();
  const withCameras = (list) => {
    writeFileSync(path('other.json'), JSON.stringify(list));
    return refusal('fit', 'images', '--cameras', 'other.json', '-o', 'new/x.ply');
  };
  expect(refusal('fit', '.', '-o', 'x.ply')).toContain('cameras.json: There is no such file');
  expect(refusal('fit', 'images', '-o', 'x.splat')).toContain('.ply');
  expect(refusal('fit', 'images', '-o', 'x.ply', '--hold-out', '13')).toContain('keeps none out');
  expect(withCameras([{ ...cameras[1], image: undefined }])).toContain('Camera 0 has no "image"');
  expect(withCameras([{ ...cameras[1], image: 'cameras.json' }])).toContain(
    'not a whole PNG or JPEG',
  );
  expect(withCameras([{ ...cameras[1], width: 48 }])).toContain('cropped or turned');
  expect(withCameras([cameras[1], cameras[1]])).toContain('one spot');
  expect(existsSync(path('new'))).toBe(false);
  writeFileSync(path('x.ply'), 'mine');
  expect(refusal('fit', 'images', '-o', 'x.ply')).toContain('--force');
});
