import { gzipSync } from 'node:zlib';
import { checkSplats, readSplats, writePly } from '@dyad/gaussian-splat';
import { expectClose } from '@dyad/testing';
import fc from 'fast-check';
import { zipSync } from 'fflate';
import { mat4, quat } from 'gl-matrix';
import { describe, expect, test } from 'vitest';
import {
  C0,
  compressedPlyOf,
  dotSplatOf,
  expectSameSplats,
  glbOf,
  gltfOf,
  join,
  KHR,
  picture,
  range,
  sogOf,
  spzOf,
  u32,
  webpOf,
} from './file-writers.js';
import { balls, randomSplats } from './scenes.js';

const splats = randomSplats(70, { degree: 3 });
const plain = randomSplats(20);
const asStored = { axes: 'RDF' };
const mirror = (x, y, z) => mat4.fromScaling([], [x, y, z]);
const patched = (bytes, at, values) => {
  const copy = new Uint8Array(bytes);
  copy.set(values, at);
  return copy;
};

describe('axes', () => {
  test.for(['RDB', 'RUF', 'RUB', 'LDF', 'LDB', 'LUF', 'LUB'])(
    '%s looks like the same cloud under a matrix',
    async (axes) => {
      const signs = [...axes].map((letter) => ('RDF'.includes(letter) ? 1 : -1));
      const turned = await readSplats(writePly(splats), { axes });
      expectClose(picture(turned), picture(splats, mirror(...signs)), 1e-5);
    },
  );

  test.for([
    ['.spz is RUB', gzipSync(spzOf(splats, { version: 3 })), mirror(1, -1, -1)],
    ['glTF is LUF', glbOf(gltfOf([splats])), mirror(-1, -1, 1)],
  ])('%s unless told otherwise', async ([, bytes, matrix]) => {
    const stored = await readSplats(bytes, asStored);
    expectClose(picture(await readSplats(bytes)), picture(stored, matrix), 1e-5);
  });
});

describe('.splat', () => {
  test('is told by its content', async () => {
    expectSameSplats(await readSplats(dotSplatOf(plain)), plain, 0.008);
  });

  test('may begin like JSON or gzip', async () => {
    for (const start of [
      [0x7b, 0x22],
      [0x1f, 0x8b],
    ]) {
      expect((await readSplats(patched(dotSplatOf(plain), 0, start))).count).toBe(20);
    }
  });

  test('with odd rotations is read when its name or `format` says what it is', async () => {
    const bytes = patched(dotSplatOf(balls({})), 28, [255, 255, 255, 255]);
    await expect(readSplats(bytes)).rejects.toThrow(/not PLY, .splat.*"format"/);
    expect((await readSplats(bytes, { format: 'splat' })).count).toBe(1);
    expect((await readSplats(new File([bytes], 'one.SPLAT'))).count).toBe(1);
  });

  test('cut short is refused', async () => {
    await expect(readSplats(dotSplatOf(plain).slice(0, -5))).rejects.toThrow(/32 bytes for each/);
  });
});

describe('.spz', () => {
  const fileOf = (cloud, options) =>
    options.version < 4 ? gzipSync(spzOf(cloud, options)) : spzOf(cloud, options);

  test.for([1, 2, 3, 4])('version %i', async (version) => {
    for (const degree of [0, 1, 2, 3]) {
      const cloud = randomSplats(30, { degree });
      // Before version 3, w is left out even when it is small, and is then imprecise.
      if (version < 3) range(30).forEach((i) => (cloud.rotations[4 * i + 3] = i % 2 ? 1 : -1));
      const read = await readSplats(fileOf(cloud, { version, flags: degree % 2 }), asStored);
      expectSameSplats(read, cloud, 0.025);
      expectClose(read.means, cloud.means, 3e-4);
      expect(read.antialiased).toBe(degree % 2 === 1);
    }
  });

  test('degree 4 is cut to 3', async () => {
    const read = await readSplats(spzOf(splats, { version: 4, degree: 4 }), asStored);
    expectSameSplats(read, splats, 0.025);
  });

  const [v3, v4] = [3, 4].map((version) => spzOf(plain, { version }));
  test.for([
    ['a false count', gzipSync(patched(v3, 8, u32(3e7))), /claims 30000000 splats in/],
    ['a false count in version 4', patched(v4, 8, u32(3e7)), /claims 30000000 splats in/],
    ['a count past the limit', gzipSync(patched(v3, 8, u32(4e9))), /4000000000 splats.*limit/],
    ['a later version', patched(v4, 4, u32(5)), /version 5/],
    ['short gzip', gzipSync(v3).subarray(0, -20), /gzip cannot be unpacked/],
    ['short zstd', v4.slice(0, -1), /claims 20 splats in/],
    ['damaged zstd', patched(v4, 32 + 5 * 16, [0]), /zstd cannot be unpacked/],
    ['a gzipped PLY', gzipSync(writePly(plain)), /unpack it first/],
  ])('refuses %s', async ([, bytes, message]) => {
    await expect(readSplats(bytes)).rejects.toThrow(message);
  });

  test('inflates no further than its header needs', async () => {
    // Had all the zeros been inflated, the missing end would have been noticed.
    const bomb = gzipSync(join(v3, new Uint8Array(1e8))).subarray(0, -100);
    expect((await readSplats(bomb)).count).toBe(20);
  });

  test('refuses zstd that holds more than its table says', async () => {
    const runs = range(5000).map((i) =>
      join(u32(8 * 131072 + (i < 4999 ? 2 : 3)).slice(0, 3), [0]),
    );
    const bomb = join(u32(0xfd2fb528), [0, 0x58], ...runs);
    const last = 32 + 4 * 16;
    const start = v4.length - new DataView(v4.buffer).getUint32(last, true);
    const bytes = join(patched(v4, last, u32(bomb.length)).slice(0, start), bomb);
    await expect(readSplats(bytes)).rejects.toThrow(/zstd cannot be unpacked/);
  });
});

describe('.sog', () => {
  test.for([
    [2, 0],
    [2, 2],
    [3, 1],
    [3, 3],
  ])('version %i of degree %i', async ([version, degree]) => {
    const cloud = randomSplats(300, { degree });
    const read = await readSplats(zipSync(sogOf(cloud, { version })));
    expectSameSplats(read, cloud, 0.009);
    expectClose(read.means, cloud.means, 1e-4);
  });

  test('keeps the colour indices of faint and invisible splats', async () => {
    const cloud = randomSplats(256);
    cloud.opacities.set(range(256).map((i) => (i % 4) / 255));
    const indices = range(3 * 256).map((i) => (7 * i) % 256);
    cloud.harmonics.set(indices.map((index) => -2 + (4 * index) / 255));
    expectClose((await readSplats(zipSync(sogOf(cloud)))).harmonics, cloud.harmonics, 1e-6);
  });

  test('cuts opacity above 1, and notes antialiasing', async () => {
    const files = sogOf(balls({ opacity: 1.5 }), { version: 3, model: 'antialiased' });
    const { opacities, antialiased } = await readSplats(zipSync(files));
    expect([opacities[0], antialiased]).toEqual([1, true]);
  });

  test('may be a folder zipped by a Mac', async () => {
    const zip = zipSync({ scene: sogOf(plain), __MACOSX: { scene: { '._meta.json': join('x') } } });
    expectSameSplats(await readSplats(zip), plain, 0.009);
  });

  test('may be a folder zipped by Windows PowerShell', async () => {
    const files = Object.entries(sogOf(plain)).map(([name, bytes]) => [`scene\\${name}`, bytes]);
    expectSameSplats(await readSplats(zipSync(Object.fromEntries(files))), plain, 0.009);
  });

  const changed = (files) => zipSync({ ...sogOf(plain), ...files });
  const zip = changed({});
  const directory = Buffer.from(zip).indexOf('PK\x01\x02');
  const image = sogOf(plain)['low.webp'];
  test.for([
    ['a false count', zipSync(sogOf(plain, { count: 3e7 })), /24 pixels for 30000000/],
    ['a count past the limit', zipSync(sogOf(plain, { count: 1e12 })), /over the limit/],
    ['a vast image', changed({ 'low.webp': webpOf([], 16384, 16384) }), /268435456 pixels for 20/],
    ['a vast entry', patched(zip, directory + 24, u32(1e9)), /ZIP cannot be unpacked/],
    ['a short image', changed({ 'low.webp': image.slice(0, -40) }), /"low.webp" ends early/],
    ['another kind of image', changed({ 'low.webp': join('a PNG image') }), /not a WebP/],
    ['a missing image', zipSync(sogOf(plain, { quats: { files: ['q'] } })), /lacks "q"/],
    ['a missing key', zipSync(sogOf(plain, { sh0: { files: ['q'] } })), /"sh0.codebook"/],
    ['version 1', changed({ 'meta.json': join('{"means":{}}') }), /version 1/],
    ['another ZIP', zipSync({ 'a.ply': writePly(plain) }), /0 files named meta.json/],
    ['a short ZIP', zip.slice(0, -30), /ZIP cannot be unpacked/],
    ['meta.json alone', sogOf(plain)['meta.json'], /needs "low.webp" beside it/],
  ])('refuses %s', async ([, bytes, message]) => {
    await expect(readSplats(bytes)).rejects.toThrow(message);
  });

  test('counts unzipped bytes against the limit', async () => {
    const bomb = changed({ 'low.webp': new Uint8Array(1e6) });
    await expect(readSplats(bomb, { maxBytes: 1e5 })).rejects.toThrow(/unzipped file.*100000;/);
  });
});

describe('glTF', () => {
  const edited = (edit, clouds = [plain]) => {
    const file = gltfOf(clouds);
    edit(file.json, file.json.meshes[0].primitives[0]);
    return glbOf(file);
  };

  test('as .glb, and as JSON with its buffer inside', async () => {
    const { json, binary } = gltfOf([splats]);
    expectSameSplats(await readSplats(glbOf({ json, binary }), asStored), splats);
    json.buffers[0].uri = `data:application/octet-stream;base64,${Buffer.from(binary).toString('base64')}`;
    expectSameSplats(
      await readSplats(join('\ufeff', JSON.stringify(json, null, 2)), asStored),
      splats,
    );
  });

  test('as JSON that begins with letters outside ASCII', async () => {
    const { json, binary } = gltfOf([plain]);
    json.buffers[0].uri = `data:;base64,${Buffer.from(binary).toString('base64')}`;
    const text = JSON.stringify({ extras: { copyright: '© Zoë' }, ...json });
    expectSameSplats(await readSplats(Buffer.from(text), asStored), plain);
  });

  test.for([
    [Int8Array, Uint8Array, 0.03],
    [Int16Array, Uint16Array, 2e-4],
  ])('quantised, $0.name', async ([Signed, Unsigned, tolerance]) => {
    const types = { POSITION: Signed, ROTATION: Signed, SCALE: Unsigned, OPACITY: Unsigned };
    expectSameSplats(await readSplats(glbOf(gltfOf([plain], types)), asStored), plain, tolerance);
  });

  test('primitives of different degrees make one cloud, without triangles or unused meshes', async () => {
    const bytes = edited(
      (json) => {
        json.meshes[0].primitives.push(
          { attributes: { POSITION: 0 } },
          json.meshes[1].primitives[0],
        );
        json.scenes[0].nodes = [0];
      },
      [plain, splats],
    );
    const both = { ...splats, count: 90 };
    for (const key of ['means', 'rotations', 'logScales', 'opacities']) {
      both[key] = [...plain[key], ...splats[key]];
    }
    both.rotations = Float32Array.from(both.rotations);
    const padded = range(20 * 48).map((i) =>
      i % 48 < 3 ? plain.harmonics[3 * Math.floor(i / 48) + (i % 48)] : 0,
    );
    both.harmonics = [...padded, ...splats.harmonics];
    expectSameSplats(await readSplats(bytes, asStored), both);
  });

  test('nested nodes look like the same cloud under their matrices', async () => {
    const number = (min, max) => fc.integer({ min: 100 * min, max: 100 * max }).map((n) => n / 100);
    const vector = (min, max) => fc.tuple(number(min, max), number(min, max), number(min, max));
    const property = fc.asyncProperty(
      fc.record({
        outer: vector(-180, 180),
        inner: vector(-180, 180),
        translation: vector(-0.5, 0.5),
      }),
      vector(0.5, 1.5),
      fc.boolean(),
      fc.constantFrom(1, -1),
      async ({ outer, inner, translation }, sizes, isStretched, sign) => {
        // Harmonics cannot follow a stretch exactly, so that is tried on plain colours.
        const cloud = isStretched ? plain : splats;
        const scale = sizes.map((size, i) => (isStretched ? size : sizes[0]) * (i ? 1 : sign));
        const rotation = quat.fromEuler([], ...outer);
        const matrix = mat4.fromRotationTranslation(
          [],
          quat.fromEuler([], ...inner),
          [0.1, 0.2, 0],
        );
        const nodes = [
          { rotation, translation, scale, children: [1] },
          { mesh: 0, matrix },
        ];
        const read = await readSplats(
          edited((json) => (json.nodes = nodes), [cloud]),
          asStored,
        );
        const parent = mat4.fromRotationTranslationScale([], rotation, translation, scale);
        expectClose(picture(read), picture(cloud, mat4.multiply([], parent, matrix)), 1e-4);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test('a mesh appears at each of its nodes', async () => {
    const bytes = edited(
      (json) => {
        json.nodes.push({ mesh: 0, translation: [10, 0, 0] });
        delete json.scenes;
      },
      [balls({ at: [1, 2, 3] })],
    );
    expect([...(await readSplats(bytes, asStored)).means]).toEqual([1, 2, 3, 11, 2, 3]);
  });

  test('a draft, with underscores, COLOR_0 and logarithms', async () => {
    const { json, binary } = gltfOf([plain]);
    const colours = range(20).flatMap((i) => [
      ...range(3).map((c) => 0.5 + C0 * plain.harmonics[3 * i + c]),
      plain.opacities[i],
    ]);
    const extra = Float32Array.from([...colours, ...plain.logScales]).buffer;
    const bufferView =
      json.bufferViews.push({ buffer: 0, byteOffset: binary.length, byteLength: 560 }) - 1;
    json.accessors[3] = { bufferView, componentType: 5126, count: 20, type: 'VEC4' };
    json.accessors[2] = { ...json.accessors[3], byteOffset: 320, type: 'VEC3' };
    json.meshes[0].primitives[0].attributes = { POSITION: 0, _ROTATION: 1, _SCALE: 2, COLOR_0: 3 };
    expectSameSplats(
      await readSplats(glbOf({ json, binary: join(binary, extra) }), asStored),
      plain,
    );
  });

  test('indices choose splats', async () => {
    const { json, binary } = gltfOf([plain]);
    const bufferView =
      json.bufferViews.push({ buffer: 0, byteOffset: binary.length, byteLength: 4 }) - 1;
    const accessor = { bufferView, componentType: 5125, count: 1, type: 'SCALAR' };
    json.meshes[0].primitives[0].indices = json.accessors.push(accessor) - 1;
    const choose = (index) =>
      readSplats(glbOf({ json, binary: join(binary, u32(index)) }), asStored);
    expect((await choose(2)).means).toEqual(plain.means.slice(6, 9));
    await expect(choose(20)).rejects.toThrow(/splat 20 of 20/);
  });

  test('linear light becomes sRGB', async () => {
    const bytes = edited(
      (_, { extensions }) => (extensions[KHR].colorSpace = 'lin_rec709_display'),
      [balls({ colour: [0.214041, 1, 0] })],
    );
    expectClose(
      (await readSplats(bytes)).harmonics,
      balls({ colour: [0.5, 1, 0] }).harmonics,
      1e-4,
    );
  });

  const compress = (json) => {
    json.extensionsRequired = [`${KHR}_compression_spz_2`];
    delete json.accessors[0].bufferView;
  };
  test.for([
    ['a false count', edited((json) => (json.accessors[0].count = 3e7)), /claims 30000000 values/],
    [
      'a short attribute',
      edited((json) => (json.accessors[1].count = 19)),
      /ROTATION is too short/,
    ],
    [
      'a missing attribute',
      edited((_, { attributes }) => (attributes[`${KHR}:SCALE`] = undefined)),
      /lack SCALE/,
    ],
    ['a loop of nodes', edited((json) => (json.nodes[0].children = [0])), /node 0 .* twice/],
    ['an ordinary model', edited((_, primitive) => delete primitive.extensions), /has no splats/],
    ['compression', edited(compress), /compression_spz_2"; export it without/],
    ['a short file', edited(() => {}).slice(0, -1), /claims \d+ bytes and has/],
  ])('refuses %s', async ([, bytes, message]) => {
    await expect(readSplats(bytes)).rejects.toThrow(message);
  });

  test('counts every copy of a mesh against the limit', async () => {
    const bytes = edited((json) => {
      json.nodes = range(1000).map(() => ({ mesh: 0 }));
      json.scenes[0].nodes = range(1000);
    });
    await expect(readSplats(bytes, { maxBytes: 1e6 })).rejects.toThrow(/20000 splats.*limit/);
  });
});

describe('any file', () => {
  const few = randomSplats(4, { degree: 1 });
  test.for([
    ['PLY', writePly(few)],
    ['compressed PLY', compressedPlyOf(few, { colourRanges: true })],
    ['.splat', dotSplatOf(few)],
    ['.spz', spzOf(few, { version: 3 })],
    ['.spz with zstd', spzOf(few, { version: 4 })],
    ['.sog', zipSync(sogOf(few))],
    ['.glb', glbOf(gltfOf([few]))],
  ])('%s with damage gives finite splats or one line with a remedy', async ([, bytes]) => {
    const place = fc.noBias(fc.nat(bytes.length - 1));
    const property = fc.asyncProperty(place, fc.nat(255), fc.boolean(), async (at, byte, isCut) => {
      const result = await readSplats(
        isCut ? bytes.slice(0, at) : patched(bytes, at, [byte]),
      ).catch((error) => error);
      if (result instanceof Error)
        return void expect(result.message).toMatch(/^[^\n]+[;.] [^\n]+\.$/);
      const { means, rotations, logScales, opacities, harmonics } = checkSplats(result);
      const all = [...means, ...rotations, ...logScales, ...opacities, ...harmonics];
      expect(all.every(Number.isFinite)).toBe(true);
    });
    await fc.assert(property, { seed: 1, numRuns: 150 });
  });

  test.for([
    ['', /is empty/],
    ['<!DOCTYPE html><title>Not found</title>'.padEnd(64), /a web page/],
    ['version https://git-lfs.github.com/spec/v1\n', /git lfs pull/],
    ['{"error": "no such key"}'.padEnd(32), /not PLY/],
    ['Thirty-two bytes of plain words.', /not PLY/],
  ])('%j is refused', async ([text, message]) => {
    await expect(readSplats(join(text))).rejects.toThrow(message);
  });

  test.for([
    [{ axes: 'y-up' }, /axes "y-up" are unknown/],
    [{ format: 'toString' }, /give one of ply, splat/],
    [{ maxBytes: 100 }, /over the limit of 100;/],
  ])('%j is refused', async ([options, message]) => {
    await expect(readSplats(writePly(few), options)).rejects.toThrow(message);
  });
});
