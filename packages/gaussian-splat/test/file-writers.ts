// Encoders written from the formats' descriptions. They share no code with the readers.
import { renderOnCpu } from '@dyad/gaussian-splat';
import { expectClose } from '@dyad/testing';
import { expect } from 'vitest';
import { viewOf } from './scenes.js';

export const C0 = 0.5 / Math.sqrt(Math.PI);
export const range = (count) => Array.from({ length: count }, (_, i) => i);
export const join = (...parts) => new Uint8Array(Buffer.concat(parts.map((p) => Buffer.from(p))));
export const u32 = (...values) => new Uint8Array(Uint32Array.from(values).buffer);
const rowOf = (values, width, i) => [...values.subarray(width * i, width * (i + 1))];
const unit = (values) => values.map((value) => value / Math.hypot(...values));
const termsOf = ({ degree }) => (degree + 1) ** 2;

export const picture = (cloud, transform) =>
  renderOnCpu([{ cloud, transform }], viewOf(48, 40, [1.5, -2, -4])).colour;

/** Rotations are compared as rotations: neither length nor sign counts. */
export function expectSameSplats(actual, expected, tolerance = 1e-6) {
  expect([actual.count, actual.degree]).toEqual([expected.count, expected.degree]);
  for (const key of ['means', 'logScales', 'opacities', 'harmonics']) {
    expectClose(actual[key], expected[key], tolerance, key);
  }
  const products = ({ count, rotations }) =>
    range(count).flatMap((i) => {
      const q = unit(rowOf(rotations, 4, i));
      return q.flatMap((a) => q.map((b) => a * b));
    });
  expectClose(products(actual), products(expected), 2 * tolerance, 'rotations');
}

const SETTERS = {
  char: 'Int8',
  uchar: 'Uint8',
  short: 'Int16',
  ushort: 'Uint16',
  int: 'Int32',
  uint: 'Uint32',
  float: 'Float32',
  double: 'Float64',
};

/** `elements` maps names to rows, which map properties to numbers or lists. */
export function plyOf(elements, options = {}) {
  const { format = 'binary_little_endian', eol = '\n', comments = [], types = {} } = options;
  const header = ['ply', `format ${format} 1.0`, ...comments.map((text) => `comment ${text}`)];
  const body = [];
  const put = (type, value) => {
    if (format === 'ascii') return body.push(`${value} `);
    const view = new DataView(new ArrayBuffer(SETTERS[type].match(/\d+/)[0] / 8));
    view[`set${SETTERS[type]}`](0, value, format === 'binary_little_endian');
    return body.push(view.buffer);
  };
  for (const [name, rows] of Object.entries(elements)) {
    const typeOf = (key) => types[key] ?? types[name] ?? 'float';
    header.push(`element ${name} ${rows.length}`);
    for (const [key, value] of Object.entries(rows[0])) {
      header.push(`property ${Array.isArray(value) ? 'list uchar ' : ''}${typeOf(key)} ${key}`);
    }
    for (const row of rows) {
      for (const key of Object.keys(rows[0])) {
        if (Array.isArray(row[key])) put('uchar', row[key].length);
        for (const value of [row[key]].flat()) put(typeOf(key), value);
      }
      if (format === 'ascii') body.push(eol);
    }
  }
  return join([...header, 'end_header', ''].join(eol), ...body);
}

export function verticesOf(splats) {
  const terms = termsOf(splats);
  const named = (prefix, values) => Object.fromEntries(values.map((v, i) => [`${prefix}_${i}`, v]));
  return range(splats.count).map((i) => {
    const [x, y, z] = rowOf(splats.means, 3, i);
    const [qx, qy, qz, qw] = rowOf(splats.rotations, 4, i);
    const sh = rowOf(splats.harmonics, 3 * terms, i);
    const channel = (c) => range(terms - 1).map((k) => sh[3 * (k + 1) + c]);
    return {
      ...{ x, y, z },
      ...named('f_dc', sh.slice(0, 3)),
      ...named('f_rest', [0, 1, 2].flatMap(channel)),
      opacity: -Math.log(1 / splats.opacities[i] - 1),
      ...named('scale', rowOf(splats.logScales, 3, i)),
      ...named('rot', [qw, qx, qy, qz]),
    };
  });
}

/** The index of the largest part, and the others, from -1 to 1, with that one made positive. */
function smallestThree(quaternion) {
  const q = unit(quaternion);
  const sizes = q.map(Math.abs);
  const largest = sizes.indexOf(Math.max(...sizes));
  const scale = Math.SQRT2 * Math.sign(q[largest]);
  return [largest, q.filter((_, i) => i !== largest).map((part) => part * scale)];
}

const wxyzOf = ({ rot_0, rot_1, rot_2, rot_3 }) => [rot_0, rot_1, rot_2, rot_3];
const triple = (row, prefix) => [0, 1, 2].map((c) => row[`${prefix}_${c}`]);
const pack = (shares, bits) =>
  shares.reduce((word, s, i) => word * 2 ** bits[i] + Math.round(s * (2 ** bits[i] - 1)), 0);

export function compressedPlyOf(splats, { colourRanges }) {
  const names = ['x', 'y', 'z', 'scale_x', 'scale_y', 'scale_z', 'r', 'g', 'b'];
  const rows = verticesOf(splats);
  // Each chunk has ranges of its own.
  const boundOf = (chunk) => 4 + chunk;
  const chunk = range(Math.ceil(splats.count / 256)).map((i) =>
    Object.fromEntries(
      names.slice(0, colourRanges ? 9 : 6).flatMap((name, k) => [
        [`min_${name}`, k < 6 ? -boundOf(i) : -1],
        [`max_${name}`, k < 6 ? boundOf(i) : 1],
      ]),
    ),
  );
  const vertex = rows.map((row, i) => {
    const within = (value) => 0.5 + value / 2 / boundOf(i >> 8);
    const [largest, others] = smallestThree(wxyzOf(row));
    const colour = triple(row, 'f_dc').map((dc) => 0.5 + C0 * dc);
    return {
      packed_position: pack([row.x, row.y, row.z].map(within), [11, 10, 11]),
      packed_rotation: pack([largest / 3, ...others.map((v) => (v + 1) / 2)], [2, 10, 10, 10]),
      packed_scale: pack(triple(row, 'scale').map(within), [11, 10, 11]),
      packed_color: pack(
        [...colour.map((c) => (colourRanges ? (c + 1) / 2 : c)), splats.opacities[i]],
        [8, 8, 8, 8],
      ),
    };
  });
  const sh = rows.map((row) =>
    Object.fromEntries(
      Object.entries(row)
        .filter(([key]) => key.startsWith('f_rest'))
        .map(([key, value]) => [key, Math.floor((value / 8 + 0.5) * 256)]),
    ),
  );
  const types = { vertex: 'uint', sh: 'uchar' };
  return plyOf(splats.degree > 0 ? { chunk, vertex, sh } : { chunk, vertex }, { types });
}

const bytesOf = (values) => new Uint8Array(Uint8ClampedArray.from(values));

export const dotSplatOf = (splats) =>
  join(
    ...verticesOf(splats).flatMap((row, i) => [
      Float32Array.of(row.x, row.y, row.z, ...triple(row, 'scale').map(Math.exp)).buffer,
      bytesOf([
        ...triple(row, 'f_dc').map((dc) => 255 * (0.5 + C0 * dc)),
        255 * splats.opacities[i],
      ]),
      bytesOf(unit(wxyzOf(row)).map((part) => 128 + 128 * part)),
    ]),
  );

/** A zstd frame of one uncompressed block. */
const zstdOf = (bytes) =>
  join(u32(0xfd2fb528), [0xa0], u32(bytes.length), u32(8 * bytes.length + 1).slice(0, 3), bytes);

function halfOf(value) {
  const exponent = Math.max(-14, Math.floor(Math.log2(Math.abs(value))));
  const fraction = Math.round((Math.abs(value) / 2 ** exponent) * 1024);
  return (value < 0 ? 0x8000 : 0) + (exponent + 14) * 1024 + fraction;
}

/** Without gzip, and with no change of axes. `degree` 4 pads the harmonics. */
export function spzOf(splats, { version, flags = 0, degree = splats.degree }) {
  const { count, means, harmonics } = splats;
  const each = (encode) => join(...range(count).map(encode));
  const sh = (i) => rowOf(harmonics, 3 * termsOf(splats), i);
  const sections = [
    version === 1
      ? join(Uint16Array.from(means, halfOf).buffer)
      : join(...[...means].map((value) => u32(Math.round(4096 * value)).slice(0, 3))),
    bytesOf(splats.opacities.map((opacity) => 255 * opacity)),
    each((i) => bytesOf(range(3).map((c) => 255 * (0.15 * sh(i)[c] + 0.5)))),
    bytesOf(splats.logScales.map((log) => 16 * (log + 10))),
    each((i) => {
      const q = unit(rowOf(splats.rotations, 4, i));
      if (version < 3) return bytesOf(range(3).map((c) => 127.5 * (1 + q[c] * Math.sign(q[3]))));
      const [largest, others] = smallestThree(q);
      const tenBits = (v) => (v < 0 ? 512 : 0) + Math.round(511 * Math.abs(v));
      return u32(others.reduce((word, v) => 1024 * word + tenBits(v), largest));
    }),
    each((i) =>
      bytesOf(range(3 * (degree + 1) ** 2 - 3).map((k) => 128 * (1 + (sh(i)[3 + k] ?? 0.9)))),
    ),
  ].filter(({ length }) => length > 0);
  const header = join('NGSP', u32(version, count), [degree, 12, flags]);
  if (version < 4) return join(header, [0], ...sections);
  const table = sections.map((bytes) => u32(zstdOf(bytes).length, 0, bytes.length, 0));
  return join(header, [sections.length], u32(32, 0, 0, 0), ...table, ...sections.map(zstdOf));
}

/** A lossless WebP of RGBA `pixels`, in which every byte has a code of 8 bits. */
export function webpOf(pixels, width, height = Math.ceil(pixels.length / width)) {
  const bits = [];
  const put = (value, count) => range(count).forEach((i) => bits.push((value >> i) & 1));
  put(0x2f, 8);
  put(width - 1, 14);
  put(height - 1, 14);
  put(1, 7); // Has alpha; version 0; no transform, colour cache or further codes.
  for (const alphabet of [280, 256, 256, 256]) {
    put(8 << 1, 5); // Twelve lengths follow, of which only those for 0 and 8 are used.
    for (const i of range(12)) put(Number(i === 2 || i === 11), 3);
    put(0, 1);
    for (const symbol of range(alphabet)) put(Number(symbol < 256), 1);
  }
  put(1, 4); // Distances have one symbol.
  for (const i of range(Math.ceil(pixels.length / width) * width)) {
    const [r, g, b, a] = bytesOf(pixels[i] ?? [0, 0, 0, 0]);
    for (const byte of [g, r, b, a]) for (const bit of range(8)) put(byte >> (7 - bit), 1);
  }
  const data = new Uint8Array(2 * Math.ceil(bits.length / 16) + 8);
  bits.forEach((bit, i) => (data[i >> 3] |= bit << (i & 7)));
  return join('RIFF', u32(12 + data.length), 'WEBPVP8L', u32(data.length), data);
}

/** The files of an unzipped SOG, for splats within `randomSplats`'s ranges. */
export function sogOf(splats, { version = 2, ...overrides } = {}) {
  const { count, degree } = splats;
  const rows = verticesOf(splats);
  const image = (encode) => webpOf(rows.map(encode), 8);
  const codebook = (low, high) => range(256).map((i) => low + ((high - low) * i) / 255);
  const code = (low, high) => (value) => (255 * (value - low)) / (high - low);
  const position = ({ x, y, z }) =>
    [x, y, z].map((v) => Math.round((65535 * (Math.sign(v) * Math.log(1 + Math.abs(v)) + 1)) / 3));
  const files = {
    'low.webp': image((row) => [...position(row).map((n) => n & 255), 255]),
    'high.webp': image((row) => [...position(row).map((n) => n >> 8), 255]),
    'scales.webp': image((row) => [...triple(row, 'scale').map(code(-4, 0)), 255]),
    'sh0.webp': image((row, i) => [
      ...triple(row, 'f_dc').map(code(-2, 2)),
      version === 2 ? 255 * splats.opacities[i] : 204 * Math.sqrt(splats.opacities[i]),
    ]),
    'quats.webp': image((row) => {
      const [largest, others] = smallestThree(wxyzOf(row));
      if (version === 2) return [...others.map(code(-1, 1)), 252 + largest];
      const [w, ...axis] = unit(wxyzOf(row)).map((part) => part * Math.sign(row.rot_0));
      return [...unit(axis).map((part) => 128 + (254 * part * Math.acos(w)) / Math.PI), 255];
    }),
  };
  const meta = {
    version,
    count,
    means: { mins: [-1, -1, -1], maxs: [2, 2, 2], files: ['low.webp', 'high.webp'] },
    scales: { codebook: codebook(-4, 0), files: ['scales.webp'] },
    quats: { files: ['quats.webp'] },
    sh0: { codebook: codebook(-2, 2), files: ['sh0.webp'] },
  };
  if (degree > 0) {
    const terms = termsOf(splats);
    const labelOf = (i) => count - 1 - i;
    const palette = range(count).flatMap((label) =>
      range(terms - 1).map((k) => [
        ...rowOf(splats.harmonics, 3, terms * labelOf(label) + 1 + k).map(code(-1, 1)),
        255,
      ]),
    );
    files['palette.webp'] = webpOf(palette, 64 * (terms - 1));
    files['labels.webp'] = image((_, i) => [labelOf(i) & 255, labelOf(i) >> 8, 0, 255]);
    meta.shN = {
      count,
      bands: degree,
      codebook: codebook(-1, 1),
      files: ['palette.webp', 'labels.webp'],
    };
  }
  return { ...files, 'meta.json': join(JSON.stringify({ ...meta, ...overrides })) };
}

export const KHR = 'KHR_gaussian_splatting';

/** One mesh and node for each cloud, with no change of axes. `quantise` maps names to integer arrays. */
export function gltfOf(clouds, quantise = {}) {
  const json = { asset: { version: '2.0' }, extensionsUsed: [KHR], accessors: [], bufferViews: [] };
  const parts = [];
  const add = (name, values, width) => {
    const Type = quantise[name] ?? Float32Array;
    const [componentType, one] = {
      Int8Array: [5120, 127],
      Uint8Array: [5121, 255],
      Int16Array: [5122, 32767],
      Uint16Array: [5123, 65535],
      Float32Array: [5126],
    }[Type.name];
    // Rows are padded, and start late, so that strides and offsets matter.
    const padded = new Type(8 * (values.length / width) + 4);
    values.forEach((value, i) => {
      padded[4 + 8 * Math.floor(i / width) + (i % width)] = one ? Math.round(value * one) : value;
    });
    json.bufferViews.push({
      buffer: 0,
      byteOffset: join(...parts).length,
      byteLength: padded.byteLength,
      byteStride: 8 * Type.BYTES_PER_ELEMENT,
    });
    json.accessors.push({
      bufferView: parts.push(padded.buffer) - 1,
      byteOffset: 4 * Type.BYTES_PER_ELEMENT,
      componentType,
      normalized: Boolean(one),
      count: values.length / width,
      type: width === 1 ? 'SCALAR' : `VEC${width}`,
    });
    return [name === 'POSITION' ? name : `${KHR}:${name}`, parts.length - 1];
  };
  json.meshes = clouds.map((splats) => {
    const each = (get) => range(splats.count).flatMap(get);
    const attributes = Object.fromEntries([
      add('POSITION', splats.means, 3),
      add(
        'ROTATION',
        each((i) => unit(rowOf(splats.rotations, 4, i))),
        4,
      ),
      add('SCALE', splats.logScales.map(Math.exp), 3),
      add('OPACITY', splats.opacities, 1),
      ...range(termsOf(splats)).map((k) => {
        const degree = Math.floor(Math.sqrt(k));
        const values = each((i) => rowOf(splats.harmonics, 3, termsOf(splats) * i + k));
        return add(`SH_DEGREE_${degree}_COEF_${k - degree ** 2}`, values, 3);
      }),
    ]);
    const extensions = { [KHR]: { kernel: 'ellipse', colorSpace: 'srgb_rec709_display' } };
    return { primitives: [{ mode: 0, attributes, extensions }] };
  });
  json.nodes = clouds.map((_, mesh) => ({ mesh }));
  json.scenes = [{ nodes: range(clouds.length) }];
  const binary = join(...parts);
  json.buffers = [{ byteLength: binary.length }];
  return { json, binary };
}

export function glbOf({ json, binary }) {
  const text = JSON.stringify(json);
  const padded = text.padEnd(4 * Math.ceil(text.length / 4));
  const chunks = join(u32(padded.length), 'JSON', padded, u32(binary.length), 'BIN\0', binary);
  return join('glTF', u32(2, 12 + chunks.length), chunks);
}
