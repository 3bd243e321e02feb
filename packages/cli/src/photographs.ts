import { resolve } from 'node:path';
import type { Camera } from '@dyad/gaussian-splat';
import { shrink, type Photograph } from '@dyad/gaussian-splat/training';
import jpeg from 'jpeg-js';
import { PNG } from 'pngjs';
import { parseCameras } from './cameras.js';
import { readAs, readJson } from './errors.js';
import { withProgress } from './progress.js';

interface Image {
  width: number;
  height: number;
  data: Uint8Array;
}

/** Reads the images that a list of cameras names, shrunk until no side is over `longestSide`. */
export async function readPhotographs(
  folder: string,
  cameras: string,
  longestSide: number,
): Promise<Photograph[]> {
  const views = await readJson(cameras, parseCameras);
  return withProgress('Reading', views.length, async (update) => {
    const photographs: Photograph[] = [];
    for (const [index, { image, ...camera }] of views.entries()) {
      if (!image)
        throw new Error(`${cameras}: Camera ${index} has no "image"; give the name of its file.`);
      const path = resolve(folder, image.replaceAll('\\', '/'));
      const photograph = await readAs(path, (bytes) => calibrate(decode(bytes), camera));
      const { width, height } = photograph.camera;
      update(
        photographs.push(shrink(photograph, Math.ceil(Math.max(width, height) / longestSide))),
      );
    }
    return photographs;
  });
}

const PNG_END = Buffer.from('0000000049454e44ae426082', 'hex');

function decode(bytes: Uint8Array): Image {
  try {
    if (bytes[0] === 0xff) return jpeg.decode(bytes, { useTArray: true, maxMemoryUsageInMB: 2048 });
    // Some editors leave bytes after the last chunk, which pngjs refuses.
    const file = Buffer.from(bytes);
    return PNG.sync.read(file.subarray(0, file.indexOf(PNG_END) + PNG_END.length));
  } catch (cause) {
    throw new Error(
      /limit exceeded/.test(String(cause))
        ? 'The JPEG has too many pixels to decode; save it smaller, and leave its camera as it is.'
        : 'This is not a whole PNG or JPEG image; save it again as one.',
      { cause },
    );
  }
}

/** Images are often made smaller after calibration. The camera follows, if the shape is the same. */
function calibrate({ width, height, data }: Image, camera: Camera): Photograph {
  const [across, down] = [width / camera.width, height / camera.height];
  if (Math.abs(across / down - 1) > 1 / width + 1 / height) {
    throw new Error(
      `The image is ${width} by ${height} and its camera ${camera.width} by ${camera.height}; it may be cropped or turned.`,
    );
  }
  const { fx, fy, cx, cy } = camera;
  return {
    camera: {
      ...camera,
      width,
      height,
      fx: fx * across,
      cx: cx * across,
      fy: fy * down,
      cy: cy * down,
    },
    pixels: data,
  };
}
