import { checkCamera, type Camera } from '@dyad/gaussian-splat';
import { MAX_SIDE } from './render/settings.js';

/** A camera, and the photograph that it took. */
export type View = Camera & { image?: string };

const KEYS = ['width', 'height', 'fx', 'fy', 'cx', 'cy', 'worldToCamera'];

/** Reads the JSON of one camera or of a list of them. */
export function parseCameras(json: unknown): View[] {
  if (!Array.isArray(json)) return [toView(json)];
  if (json.length === 0) throw new Error('The list is empty; give at least one camera.');
  return json.map((entry: unknown, index) => {
    try {
      return toView(entry);
    } catch (cause) {
      throw new Error(`Camera ${index}: ${(cause as Error).message}`, { cause });
    }
  });
}

function toView(entry: unknown): View {
  const missing = KEYS.filter((key) => !(key in Object(entry)));
  if (missing.length > 0) {
    throw new Error(`The camera lacks ${missing.join(', ')}; give all of ${KEYS.join(', ')}.`);
  }
  const { width, height, fx, fy, cx, cy, worldToCamera, near, image } = entry as View;
  for (const [key, value] of Object.entries({ width, height, fx, fy, cx, cy })) {
    if (typeof value !== 'number')
      throw new Error(`"${key}" is ${JSON.stringify(value)}; give a number, without quotes.`);
  }
  if (image !== undefined && typeof image !== 'string') {
    throw new Error('The camera\'s "image" is not text; give the name of a file.');
  }
  const camera = { width, height, fx, fy, cx, cy, worldToCamera, near };
  // A sensor may have more pixels than a picture: fitting and `--size` draw at another size.
  checkCamera({ ...camera, width: Math.min(width, MAX_SIDE), height: Math.min(height, MAX_SIDE) });
  return { ...camera, ...(image !== undefined && { image }) };
}
