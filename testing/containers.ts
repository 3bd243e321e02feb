// NumPy, zip, tar, WAV and MP4 files, byte by byte as Python and FFmpeg write them. None of this
// shares code with the readers that it tests.
import { crc32, deflateRawSync } from 'node:zlib';

const u16 = (value: number): Buffer => Buffer.from(Uint16Array.of(value).buffer);
const u32 = (...values: number[]): Buffer => Buffer.from(Uint32Array.from(values).buffer);
const big = (...values: number[]): Buffer => u32(...values).swap32();
const join = (...parts: (Uint8Array | string)[]): Buffer =>
  Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)));

export function npy(shape: number[], values: Float32Array | Float64Array | Uint8Array): Buffer {
  const type = values instanceof Uint8Array ? '|b1' : `<f${values.BYTES_PER_ELEMENT}`;
  const sizes = shape.join(', ') + (shape.length === 1 ? ',' : '');
  const header = `{'descr': '${type}', 'fortran_order': False, 'shape': (${sizes}), }`;
  const magic = Buffer.from('\x93NUMPY\x01\0', 'latin1');
  return join(magic, u16(118), `${header.padEnd(117)}\n`, new Uint8Array(values.buffer));
}

/** As `numpy.savez_compressed`, whose local headers are ZIP64 however small the member. */
export function npz(arrays: Record<string, Uint8Array>): Buffer {
  const [bodies, directory]: Buffer[][] = [[], []];
  let offset = 0;
  for (const [key, bytes] of Object.entries(arrays)) {
    const [name, packed] = [`${key}.npy`, deflateRawSync(bytes, { level: 1 })];
    const start = join(u16(45), u16(0), u16(8), u16(0), u16(33), u32(crc32(bytes)));
    const sizes = join(u16(1), u16(16), u32(bytes.length, 0, packed.length, 0));
    const body = join('PK\x03\x04', start, u32(-1, -1), u16(name.length), u16(20), name, sizes);
    const lengths = join(u32(packed.length, bytes.length), u16(name.length), Buffer.alloc(12));
    directory.push(join('PK\x01\x02', u16(45), start, lengths, u32(offset), name));
    bodies.push(body, packed);
    offset += body.length + packed.length;
  }
  const [count, index] = [u16(directory.length), join(...directory)];
  return join(
    ...bodies,
    index,
    'PK\x05\x06',
    u32(0),
    count,
    count,
    u32(index.length, offset),
    u16(0),
  );
}

/** Mono 32-bit floats, behind a header of 58 bytes. */
export function floatWav(samples: Float32Array, rate: number): Buffer {
  const format = join(u16(3), u16(1), u32(rate, rate * 4), u16(4), u16(32), u16(0));
  const size = samples.byteLength;
  const chunks = join('fmt ', u32(18), format, 'fact', u32(4, samples.length), 'data', u32(size));
  return join('RIFF', u32(50 + size), 'WAVE', chunks, new Uint8Array(samples.slice().buffer));
}

/** As Python's `tarfile`, which puts a PAX header before each member for its fractional time. */
export function tar(members: Record<string, Uint8Array>): Buffer {
  const entry = (name: string, type: string, bytes: Uint8Array): Buffer => {
    const block = Buffer.alloc(512);
    const octal = (value: number, digits: number): string =>
      `${value.toString(8).padStart(digits, '0')}\0`;
    block.write(name);
    block.write(octal(0o444, 7) + octal(0, 7).repeat(2) + octal(bytes.length, 11), 100);
    block.write(`${octal(0, 11)}        ${type}`, 136);
    block.write('ustar\x0000', 257);
    const checksum = block.reduce((sum, byte) => sum + byte);
    block.write(octal(checksum, 6), 148);
    return join(block, bytes, Buffer.alloc(-bytes.length & 511));
  };
  const entries = Object.entries(members).flatMap(([name, bytes]) => [
    entry('././@PaxHeader', 'x', join('28 mtime=1750000000.1234567\n')),
    entry(name, '0', bytes),
  ]);
  const body = join(...entries, Buffer.alloc(1024));
  return join(body, Buffer.alloc((10_240 - (body.length % 10_240)) % 10_240));
}

/** An H.264 track's whole index, after samples that are one zero each. */
export function mp4(width: number, height: number, frames: number, fps: number): Buffer {
  const box = (type: string, ...parts: (Uint8Array | string)[]): Buffer =>
    join(big(8 + join(...parts).length), type, ...parts);
  const [scale, tick] = [Math.round(fps * 1001), 1001];
  const matrix = big(0x10000, 0, 0, 0, 0x10000, 0, 0, 0, 0x40000000);
  const picture = join(big(0, 1, 0, 0, 0, 0, width * 0x10000 + height), Buffer.alloc(50));
  const samples = box(
    'stbl',
    box('stsd', big(0, 1), box('avc1', picture)),
    box('stts', big(0, 1, frames, tick)),
    box('stsc', big(0, 1, 1, frames, 1)),
    box('stsz', big(0, 1, frames)),
    box('stco', big(0, 1, 28)),
  );
  const media = box(
    'mdia',
    box('mdhd', big(0, 0, 0, scale, frames * tick, 0)),
    box('hdlr', big(0, 0), 'vide', Buffer.alloc(13)),
    box('minf', samples),
  );
  const size = big(width * 0x10000, height * 0x10000);
  const header = box('tkhd', big(3, 0, 0, 1, 0, frames * tick, 0, 0, 0, 0), matrix, size);
  const movie = box('mvhd', big(0, 0, 0, scale, frames * tick), Buffer.alloc(80));
  return join(
    box('ftyp', 'isom', big(512), 'isom'),
    box('mdat', Buffer.alloc(frames)),
    box('moov', movie, box('trak', header, media)),
  );
}
