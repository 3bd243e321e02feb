/** The longest motion file that is read: over nine hours at 30 fps, and 0.9 GB as a `Motion`. */
export const MAX_FRAMES = 1_000_000;

export function checkFrameCount(frames: number, limit = MAX_FRAMES): void {
  if (frames < 1) throw new Error('The motion has no frames; a motion file needs at least one.');
  if (!(frames <= limit)) {
    throw new Error(`The motion has ${frames} frames; split it into files of at most ${limit}.`);
  }
}
