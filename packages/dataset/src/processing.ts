// What both papers do to a tracker's output before they learn from it (DyaPlex C.1 and D.3, Seamless 4.1).
import { smoothMotion, type Motion } from '@dyad/smplx';

/** Neither paper gives its filter's size. This one passes movement up to about 3.5 Hz. */
export const SMOOTHING_SECONDS = 0.3;
const SMOOTHING_ORDER = 2;

/** A Savitzky-Golay filter that lasts about as long at any frame rate. It does not cross invalid frames. */
export function removeJitter(motion: Motion, seconds = SMOOTHING_SECONDS): Motion {
  const window = 2 * Math.floor((seconds * motion.fps) / 2 + 0.01) + 1;
  if (window <= SMOOTHING_ORDER + 1) return motion;
  return smoothMotion(motion, { window, order: SMOOTHING_ORDER });
}

/** Why DyaPlex's aspect-ratio filter drops a video, if it does: the tracker fails on such frames. */
export function aspectFault(video: {
  width: number;
  height: number;
  rotation: number;
}): string | undefined {
  const { width, height, rotation } = video;
  if (rotation % 360 !== 0) return `The video is rotated by ${rotation} degrees.`;
  return width > height ? `The video is landscape, ${width} by ${height}.` : undefined;
}
