import { ImageUtils, TextureInfo, type Texture } from '@gltf-transform/core';
import type { DecodedPng } from 'fast-png';

const MAX_SIDE = 8192;
/** Where a PNG's header has its bits for each value, and whether it is interlaced. */
const [PNG_DEPTH, PNG_INTERLACED] = [24, 28];

export interface Image {
  width: number;
  height: number;
  /** [height, width, 4] */
  data: Uint8Array;
}

const DECODERS = new Map([
  ['image/png', decodePng],
  ['image/jpeg', decodeJpeg],
  ['image/webp', decodeWebp],
]);

export async function decodeImage(texture: Texture): Promise<Image> {
  const bytes = texture.getImage();
  // Exporters mislabel images, and viewers go by the content.
  const type = (bytes && ImageUtils.getMimeType(bytes)) ?? texture.getMimeType();
  try {
    const decode = DECODERS.get(type);
    if (!bytes || !decode) throw new Error(`it is ${type}`);
    if (ImageUtils.getSize(bytes, type)?.some((side) => side > MAX_SIDE))
      throw new Error('it is too large');
    return await decode(bytes);
  } catch (cause) {
    throw new Error(
      `A texture cannot be read (${(cause as Error).message}); export PNG, JPEG or WebP of at most ${MAX_SIDE} pixels a side.`,
      { cause },
    );
  }
}

async function decodeJpeg(bytes: Uint8Array): Promise<Image> {
  const { default: jpeg } = await import('jpeg-js');
  return jpeg.decode(bytes, { useTArray: true, maxMemoryUsageInMB: 2048 });
}

async function decodeWebp(bytes: Uint8Array): Promise<Image> {
  const { WebPDecoder } = await import('image-in-browser/lib/src/formats/webp-decoder.js');
  const image = new WebPDecoder().decode({ bytes });
  if (!image) throw new Error('it is damaged');
  const { width, height } = image;
  return { width, height, data: image.toUint8Array() };
}

async function decodePng(bytes: Uint8Array): Promise<Image> {
  const { decode, convertIndexedToRgb } = await import('fast-png');
  // The decoder takes these for whole bytes.
  if (bytes[PNG_DEPTH] < 8 && bytes[PNG_INTERLACED])
    throw new Error('it is interlaced, with under 8 bits a pixel');
  const png = decode(bytes);
  const { width, height } = png;
  const palette = png.palette ?? (png.depth < 8 ? greysOf(png) : undefined);
  const values = palette ? convertIndexedToRgb({ ...png, palette }) : png.data;
  // Optimisers drop an alpha channel that is all or nothing, and name one colour as clear.
  const clear = palette ? undefined : png.transparency;
  const channels = values.length / (width * height);
  const shift = png.depth === 16 ? 8 : 0;
  const data = new Uint8Array(4 * width * height).fill(255);
  for (let pixel = 0, at = 0; at < values.length; pixel += 4, at += channels) {
    for (let c = 0; c < 3; c++) data[pixel + c] = values[at + (channels < 3 ? 0 : c)] >> shift;
    if (channels % 2 === 0) data[pixel + 3] = values[at + channels - 1] >> shift;
    else if (clear?.every((value, c) => value === values[at + c])) data[pixel + 3] = 0;
  }
  return { width, height, data };
}

function greysOf({ depth, transparency }: DecodedPng): number[][] {
  return Array.from({ length: 2 ** depth }, (_, shade) => {
    const grey = (255 * shade) / (2 ** depth - 1);
    return [grey, grey, grey, shade === transparency?.[0] ? 0 : 255];
  });
}

/** Writes the RGBA, from 0 to 1, at a place in a texture. */
export type Sampler = (out: Float64Array, u: number, v: number) => void;

export function bilinear({ width, height, data }: Image, info: TextureInfo): Sampler {
  const [across, down] = [wrapper(info.getWrapS(), width), wrapper(info.getWrapT(), height)];
  return (out, u, v) => {
    const x = u * width - 0.5;
    const y = v * height - 0.5;
    const column = Math.floor(x);
    const row = Math.floor(y);
    const left = 4 * across(column);
    const right = 4 * across(column + 1);
    const top = 4 * width * down(row);
    const bottom = 4 * width * down(row + 1);
    const s = x - column;
    for (let c = 0; c < 4; c++) {
      const upper = (1 - s) * data[top + left + c] + s * data[top + right + c];
      const lower = (1 - s) * data[bottom + left + c] + s * data[bottom + right + c];
      out[c] = (upper + (y - row) * (lower - upper)) / 255;
    }
  };
}

function wrapper(mode: number, size: number): (index: number) => number {
  const { CLAMP_TO_EDGE, MIRRORED_REPEAT } = TextureInfo.WrapMode;
  if (mode === CLAMP_TO_EDGE) return (index) => Math.min(size - 1, Math.max(0, index));
  const period = mode === MIRRORED_REPEAT ? 2 * size : size;
  return (index) => {
    const within = index - period * Math.floor(index / period);
    return within < size ? within : period - 1 - within;
  };
}
