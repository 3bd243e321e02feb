// The WebGPU renderer as a guest in someone's application: their device, limits and textures.
import { createSplats, renderOnCpu, SplatRenderer, toBytes } from '@dyad/gaussian-splat';
import { expectClose, noise } from '@dyad/testing';
import { expect, test } from 'vitest';
import { FrameQueue } from '../src/gpu/frame-queue.js';
import { prefixSum, sortPairs } from '../src/gpu/sort.js';
import { balls, openGpu, psnr, randomSplats, renderOnGpu, TUNINGS, viewOf } from './scenes.js';

const [COPY_SRC, COPY_DST, RENDER_ATTACHMENT, MAP_READ] = [1, 8, 16, 1];

/** The device as it would be with other limits, and with a note of every buffer that is alive. */
function watched(gpu, limits = {}) {
  const alive = new Set();
  const own = {
    limits: new Proxy({}, { get: (_, name) => limits[name] ?? gpu.limits[name] }),
    createBuffer(descriptor) {
      const buffer = gpu.createBuffer(descriptor);
      const destroy = buffer.destroy.bind(buffer);
      alive.add(Object.assign(buffer, { destroy: () => alive.delete(buffer) && destroy() }));
      return buffer;
    },
  };
  const device = new Proxy(
    {},
    {
      get: (_, name) =>
        own[name] ?? (typeof gpu[name] === 'function' ? gpu[name].bind(gpu) : gpu[name]),
    },
  );
  return { device, alive };
}

async function readBack(gpu, size, copy) {
  const buffer = gpu.createBuffer({ size, usage: MAP_READ | COPY_DST });
  const encoder = gpu.createCommandEncoder();
  copy(encoder, buffer);
  gpu.queue.submit([encoder.finish()]);
  await buffer.mapAsync(MAP_READ);
  return buffer.getMappedRange().slice(0);
}

const textureOf = (gpu, format, size = [64, 40]) =>
  gpu.createTexture({ format, size, usage: RENDER_ATTACHMENT | COPY_SRC });
const readTexture = (gpu, texture) =>
  readBack(gpu, 256 * 40, (encoder, buffer) =>
    encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow: 256 }, [64, 40]),
  );

test.for(TUNINGS)(
  'tuned for %s, the radix sort is stable, and prefix sums are exact and stick at the top',
  async (tuning, context) => {
    const gpu = await openGpu(context);
    const queue = new FrameQueue(gpu, tuning === 'software');
    const run = async (source, count) =>
      new Uint32Array(
        await readBack(gpu, 4 * count, (encoder, buffer) => {
          queue.encode(encoder);
          encoder.copyBufferToBuffer(source, 0, buffer, 0, 4 * count);
        }),
      );
    for (const [count, bits] of [
      [1, 32],
      [255, 3],
      [2049, 32],
      [30_000, 13],
    ]) {
      const keys = Uint32Array.from(noise(count, count + 99), (x) => (x + 0.5) * 2 ** bits);
      const pairs = {
        keys: queue.upload('keys', keys),
        values: queue.upload(
          'values',
          keys.map((_, i) => i),
        ),
      };
      queue.stage('project');
      const { values } = sortPairs(
        queue,
        'test',
        pairs,
        queue.upload('count', Int32Array.of(count)),
        keys.length,
        bits,
      );
      expect([...(await run(values, count))]).toEqual(
        [...Array(count).keys()].sort((i, j) => keys[i] - keys[j]),
      );
    }
    const values = queue.upload('values', new Int32Array(1_100_000).fill(2000));
    queue.stage('project');
    prefixSum(queue, 'test', values, 1_100_000);
    expect(
      (await run(values, 1_100_000)).findIndex((sum, i) => sum !== Math.min(2000 * i, 2 ** 31 - 1)),
    ).toBe(-1);
  },
);

test('it draws to textures: over a colour or what is there, in sRGB too, with depth', async (context) => {
  const gpu = await openGpu(context);
  const renderer = new SplatRenderer(gpu);
  const [splats, camera] = [randomSplats(60), viewOf(64, 40)];
  splats.harmonics = splats.harmonics.map((value) => value / 2);
  const scene = [{ cloud: renderer.upload(splats) }];
  const expected = renderOnCpu([{ cloud: splats }], camera);
  const expectBytes = async (texture, bytes) =>
    expectClose(
      Float32Array.from(new Uint8Array(await readTexture(gpu, texture)), (x) => x / 255),
      Float32Array.from(bytes, (x) => x / 255),
      1.1 / 255,
    );

  const [target, depth] = [textureOf(gpu, 'rgba8unorm'), textureOf(gpu, 'r32float')];
  await renderer.draw(scene, camera, { target, depth });
  await expectBytes(
    target,
    expected.colour.map((value) => 255 * value),
  );
  expectClose(new Float32Array(await readTexture(gpu, depth)), expected.depth, 2e-3);
  // Two frames with no wait between them.
  void renderer.draw([], camera, { target, background: [0.2, 0.4, 1] });
  await renderer.draw(scene, camera, { target, background: 'keep' });
  await expectBytes(target, toBytes(expected, [0.2, 0.4, 1]));

  const encoded = textureOf(gpu, 'rgba8unorm-srgb');
  const wall = balls({ size: 99, colour: [0.2, 0.4, 0.6] });
  await renderer.draw([{ cloud: renderer.upload(wall) }], camera, {
    target: encoded,
    background: [0.2, 0.4, 0.6],
  });
  await expectBytes(encoded, Array.from({ length: 64 * 40 }, () => [51, 102, 153, 255]).flat());

  await expect(renderer.draw(scene, viewOf(32, 40), { target })).rejects.toThrow('make them alike');
  await expect(
    renderer.draw(scene, camera, { target: textureOf(gpu, 'rgba8uint') }),
  ).rejects.toThrow('The GPU refused');
});

test.for(TUNINGS)(
  'tuned for %s, a frame that overflows the tile lists is right, and the next, or a prepared one, fits',
  async (tuning, context) => {
    const gpu = await openGpu(context);
    const [splats, camera] = [randomSplats(1000, { size: 3 }), viewOf(64, 40)];
    // A tenth are behind the camera.
    splats.means.fill(-9, 0, 300);
    splats.opacities.fill(0.012);
    const expected = renderOnCpu([{ cloud: splats }], camera).colour;
    const renderer = new SplatRenderer(gpu, { tuning });
    const [scene, target] = [[{ cloud: renderer.upload(splats) }], textureOf(gpu, 'rgba8unorm')];
    for (const overflowed of [true, false]) {
      expect(await renderer.draw(scene, camera, { target })).toMatchObject({ overflowed });
      const drawn = Float32Array.from(
        new Uint8Array(await readTexture(gpu, target)),
        (x) => x / 255,
      );
      expectClose(drawn, expected, 1.5 / 255);
    }
    const prepared = new SplatRenderer(gpu, { tuning });
    await prepared.prepare(scene, camera);
    expect(await prepared.draw(scene, camera, { target })).toMatchObject({ overflowed: false });
  },
);

test.for(TUNINGS)(
  'tuned for %s, a tile is drawn though none of its splats fit the lists',
  async (tuning, context) => {
    const gpu = await openGpu(context);
    // Bands across the upper two rows of tiles fill the lists, and a wall stands behind them.
    const bands = Array(1000).fill({ size: 0.4, opacity: 0.012 });
    const cloud = balls(...bands, { at: [0, 0, 1], size: 9 });
    bands.forEach((_, i) => (cloud.logScales[3 * i] = 3));
    const camera = viewOf(64, 40, [0, 0, -4]);
    const [renderer, target] = [new SplatRenderer(gpu, { tuning }), textureOf(gpu, 'rgba8unorm')];
    const report = await renderer.draw([{ cloud: renderer.upload(cloud) }], camera, { target });
    expect(report).toEqual({ pairs: 1000 * 8 + 12, overflowed: true });
    const drawn = Float32Array.from(new Uint8Array(await readTexture(gpu, target)), (x) => x / 255);
    expectClose(drawn, renderOnCpu([{ cloud }], camera).colour, 1.5 / 255);
  },
);

test('a slanted needle is listed only in the tiles that it crosses', async (context) => {
  const gpu = await openGpu(context);
  const needle = balls({ size: 0.001 });
  needle.logScales[0] = 3;
  needle.rotations.set([0, 0, Math.sin(Math.PI / 8), Math.cos(Math.PI / 8)]);
  const renderer = new SplatRenderer(gpu);
  const target = textureOf(gpu, 'rgba8unorm', [256, 256]);
  const { pairs } = await renderer.draw(
    [{ cloud: renderer.upload(needle) }],
    viewOf(256, 256, [0, 0, -4]),
    { target },
  );
  // The diagonal of 16 by 16 tiles, and the two tiles at each corner between them.
  expect(pairs).toBe(16 + 2 * 15);
});

test.for(TUNINGS)(
  'tuned for %s, under small limits it draws the same picture, or names the limit',
  async (tuning, context) => {
    const gpu = await openGpu(context);
    const cloud = randomSplats(1500, { degree: 2 });
    const scene = [
      {
        cloud: {
          ...cloud,
          morphs: { names: ['a'], count: 700, offsets: cloud.means.slice(0, 2100) },
        },
        morphWeights: [0.5],
      },
    ];
    const within = (limits, count) =>
      renderOnGpu(
        new SplatRenderer(watched(gpu, limits).device, { tuning }),
        count ? [{ cloud: randomSplats(count) }] : scene,
        viewOf(),
      );
    const small = {
      maxComputeWorkgroupsPerDimension: 5,
      maxStorageBufferBindingSize: 2 ** 16 + 2 ** 13,
    };
    expect(psnr((await within(small)).colour, renderOnCpu(scene, viewOf()).colour)).toBeGreaterThan(
      70,
    );
    await expect(within({ maxStorageBufferBindingSize: 2 ** 16 }, 2000)).rejects.toThrow(
      'maxStorageBufferBindingSize',
    );
    await expect(within({ maxComputeWorkgroupsPerDimension: 4 }, 2000)).rejects.toThrow(
      'maxComputeWorkgroupsPerDimension',
    );
  },
);

test.for(TUNINGS)(
  'tuned for %s, a skinned cloud of 1,310,720 splats of degree 2 fits the default limits',
  async (tuning, context) => {
    const gpu = await openGpu(context);
    expect(gpu.limits.maxStorageBufferBindingSize).toBe(2 ** 27);
    const cloud = randomSplats(1_310_720, { degree: 2, size: 0.002 });
    const { count } = cloud;
    cloud.skin = {
      jointCount: 2,
      joints: new Uint16Array(4 * count).map((_, i) => i % 2),
      weights: new Float32Array(4 * count).fill(0.25),
    };
    const joints = [1, 0.8].flatMap((scale) => [
      scale,
      0,
      0,
      0,
      0,
      1,
      0,
      0,
      0,
      0,
      1,
      0,
      0,
      0,
      0,
      1,
    ]);
    const args = [[{ cloud, joints }], viewOf(480, 270), { antialiased: true }];
    expect(
      psnr(
        (await renderOnGpu(new SplatRenderer(gpu, { tuning }), ...args)).colour,
        renderOnCpu(...args).colour,
      ),
    ).toBeGreaterThan(55);
  },
);

test('frames leave no buffer behind, and disposal none at all, even in the middle of one', async (context) => {
  const { device, alive } = watched(await openGpu(context));
  const renderer = new SplatRenderer(device);
  const scene = [{ cloud: renderer.upload(randomSplats(50)) }];
  await renderer.read(scene, viewOf());
  const held = alive.size;
  for (let frame = 0; frame < 5; frame++) await renderer.read(scene, viewOf());
  expect(alive.size).toBe(held);
  expect(Object.keys(await renderer.profile(scene, viewOf()))).toHaveLength(5);

  const unfinished = renderer.read(scene, viewOf());
  renderer.dispose();
  renderer.dispose();
  expect(alive.size).toBe(0);
  await expect(unfinished).rejects.toThrow('disposed');
  expect(() => renderer.upload(createSplats(1))).toThrow('disposed');
});

test('a lost device is an error, during a frame and after', async (context) => {
  const gpu = await openGpu(context);
  const renderer = new SplatRenderer(gpu);
  const scene = [{ cloud: renderer.upload(randomSplats(50)) }];
  const unfinished = renderer.read(scene, viewOf());
  gpu.destroy();
  await expect(unfinished).rejects.toThrow('The GPU was lost');
  await expect(renderer.read(scene, viewOf())).rejects.toThrow('The GPU was lost');
});
