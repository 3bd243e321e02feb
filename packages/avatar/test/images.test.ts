import { crc32, deflateSync } from 'node:zlib';
import { Document } from '@gltf-transform/core';
import jpeg from 'jpeg-js';
import { expect, test } from 'vitest';
import { decodeImage } from '../src/splats/images.js';

/** A PNG of packed `rows`, in the forms that optimisers write and fast-png's encoder does not. */
function png({ width, depth, colourType, rows, interlace = 0, chunks = {} }) {
  const word = (value) => Buffer.from(Uint32Array.of(value).buffer).swap32();
  const all = {
    IHDR: [...word(width), ...word(rows.length), depth, colourType, 0, 0, interlace],
    ...chunks,
    IDAT: deflateSync(Buffer.from(rows.flatMap((row) => [0, ...row]))),
    IEND: [],
  };
  const parts = Object.entries(all).flatMap(([name, data]) => {
    const body = Buffer.concat([Buffer.from(name), Buffer.from(data)]);
    return [word(data.length), body, word(crc32(body))];
  });
  return Buffer.concat([Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'), ...parts]);
}

async function pixels(bytes, type = 'image/png') {
  const texture = new Document().createTexture().setMimeType(type).setImage(new Uint8Array(bytes));
  return [...(await decodeImage(texture)).data];
}

const greys = (...values) => values.flatMap((value) => [value, value, value, 255]);

test.for([
  [
    '1-bit grey',
    { width: 3, depth: 1, colourType: 0, rows: [[0b1010_0000], [0b0100_0000]] },
    greys(255, 0, 255, 0, 255, 0),
  ],
  [
    '4-bit grey with a clear shade',
    { width: 3, depth: 4, colourType: 0, rows: [[0x1f, 0x20]], chunks: { tRNS: [0, 2] } },
    [...greys(17, 255), 34, 34, 34, 0],
  ],
  [
    '16-bit grey with a clear shade',
    { width: 2, depth: 16, colourType: 0, rows: [[9, 1, 9, 2]], chunks: { tRNS: [9, 2] } },
    [...greys(9), 9, 9, 9, 0],
  ],
  [
    'RGB with a clear colour',
    {
      width: 3,
      depth: 8,
      colourType: 2,
      rows: [[1, 2, 3, 1, 2, 4, 0, 2, 3]],
      chunks: { tRNS: [0, 1, 0, 2, 0, 3] },
    },
    [1, 2, 3, 0, 1, 2, 4, 255, 0, 2, 3, 255],
  ],
  [
    'a palette with alpha',
    {
      width: 2,
      depth: 2,
      colourType: 3,
      rows: [[0b0100_0000]],
      chunks: { PLTE: [1, 2, 3, 4, 5, 6], tRNS: [7] },
    },
    [4, 5, 6, 255, 1, 2, 3, 7],
  ],
])('a PNG of %s is read', async ([, file, expected]) => {
  expect(await pixels(png(file))).toEqual(expected);
});

test('a PNG that the decoder would garble is refused', async () => {
  const chunks = { PLTE: [1, 2, 3, 4, 5, 6] };
  const file = png({ width: 1, depth: 1, colourType: 3, rows: [[0x80]], interlace: 1, chunks });
  await expect(pixels(file)).rejects.toThrow(/interlaced/);
});

test('a texture is read as what it is, whatever the file calls it', async () => {
  const white = greys(...Array(64).fill(255));
  const { data } = jpeg.encode({ width: 8, height: 8, data: Buffer.from(white) });
  expect(await pixels(data, 'image/png')).toEqual(white);
  const file = png({ width: 1, depth: 8, colourType: 0, rows: [[7]] });
  expect(await pixels(file, 'image/jpeg')).toEqual(greys(7));
});
