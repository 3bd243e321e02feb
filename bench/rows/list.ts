import type { Scale } from '../harness/settings.js';
import { decodeRow, prefillRow } from './attention.js';
import { ditRow } from './dit.js';
import { frameRow } from './frame.js';
import { rmsNormRow, swigluRow } from './pointwise.js';
import { convolutionRow, fourBitRow, productRow } from './products.js';
import type { Row } from './row.js';
import { trainingRow } from './training.js';

/** Kernels have the shapes of the papers' models at either size, and `paper` adds heavier ones. */
export function listRows(scale: Scale): Row[] {
  const onPaper = (row: Row): Row[] => (scale.size === 'paper' ? [row] : []);
  return [
    // The DiT's attention over a window, and its feed-forward layer with guidance.
    productRow(scale, 300, 1024, 1024),
    ...onPaper(productRow(scale, 600, 1024, 4096)),
    // DyaPlex's feed-forward layer for the partner's tokens, and for one.
    productRow(scale, 24, 1024, 2816),
    productRow(scale, 1, 1024, 2816),
    // PersonaPlex's attention.
    fourBitRow(scale, 4096, 4096),
    prefillRow(scale, 300, false),
    ...onPaper(prefillRow(scale, 1024, true)),
    decodeRow(scale, 4096),
    rmsNormRow(scale, 600, 1024),
    swigluRow(scale, 600, 4096),
    convolutionRow(scale, 256, 512),
    frameRow(scale),
    ditRow(scale),
    trainingRow(scale),
  ];
}
