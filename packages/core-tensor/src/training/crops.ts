import type { Random } from '../random.js';

/** Draws crops of `frames` from sequences of these lengths, each place as likely as any other. */
export function cropDrawer(
  lengths: ArrayLike<number>,
  frames: number,
): (random: Random) => { index: number; start: number } {
  let places = 0;
  const ends = Float64Array.from(lengths, (length) => (places += Math.max(0, length - frames + 1)));
  if (places === 0) {
    throw new Error(`No recording holds ${frames} valid frames in a row; train on shorter crops.`);
  }
  return (random) => {
    const place = random.integer(places);
    let index = 0;
    for (let last = ends.length - 1; index < last;) {
      const middle = (index + last) >> 1;
      if (place < ends[middle]) last = middle;
      else index = middle + 1;
    }
    return { index, start: place - (ends[index - 1] ?? 0) };
  };
}

/** Some of a batch's crops, and the share of the batch's loss that their own loss makes up. */
export interface Piece<Crop> {
  crops: Crop[];
  share: number;
}

/**
 * Cuts a batch into pieces of `size` crops. Where a loss is a mean over what is not masked,
 * `countOf` says how many of its terms a crop has.
 */
export function inPieces<Crop>(
  batch: readonly Crop[],
  size = batch.length,
  countOf: (crop: Crop) => number = () => 1,
): Piece<Crop>[] {
  const count = (crops: readonly Crop[]): number =>
    crops.reduce((sum, crop) => sum + countOf(crop), 0);
  const total = count(batch) || 1;
  return Array.from({ length: Math.ceil(batch.length / size) }, (_, i) => {
    const crops = batch.slice(i * size, (i + 1) * size);
    return { crops, share: count(crops) / total };
  });
}
