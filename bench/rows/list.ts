import { isSoftware, type Scale } from '../harness/settings.js';
import { decodeRow, prefillRow } from './attention.js';
import { ditRow } from './dit.js';
import { frameRow } from './frame.js';
import { rmsNormRow, swigluRow } from './pointwise.js';
import { convolutionRow, fourBitRow, productRow } from './products.js';
import type { Row } from './row.js';
import { trainingRow } from './training.js';

const PAPER_HEADS = { heads: 16, size: 64 };

/** On the shapes of the papers' models. The size `paper` adds two heavier rows. */
function kernelRows(scale: Scale): Row[] {
  const onPaper = (row: Row): Row[] => (scale.size === 'paper' ? [row] : []);
  return [
    // The DiT's projections: over a window, and for both branches of the guidance.
    productRow(scale, 300, 1024, 1024),
    ...onPaper(productRow(scale, 600, 1024, 4096)),
    // DyaPlex's, for the partner's tokens and for one.
    productRow(scale, 24, 1024, 2816),
    productRow(scale, 1, 1024, 2816),
    // PersonaPlex's.
    fourBitRow(scale, 4096, 4096),
    prefillRow(scale, { length: 300, ...PAPER_HEADS }),
    ...onPaper(prefillRow(scale, { length: 1024, ...PAPER_HEADS, causal: true })),
    decodeRow(scale, { length: 4096, ...PAPER_HEADS }),
    rmsNormRow(scale, 600, 1024),
    swigluRow(scale, 600, 4096),
    convolutionRow(scale, 256, 512),
  ];
}

/** A peer can take a minute for one of those on a software adapter. These are the models' small layers. */
function lightKernelRows(scale: Scale): Row[] {
  return [
    productRow(scale, 128, 256, 448),
    productRow(scale, 1, 1024, 1024),
    fourBitRow(scale, 1024, 1024),
    prefillRow(scale, { length: 64, heads: 8, size: 32 }),
    decodeRow(scale, { length: 252, heads: 4, size: 32 }),
    rmsNormRow(scale, 128, 256),
    swigluRow(scale, 300, 4096),
    convolutionRow(scale, 256, 64),
  ];
}

export function listRows(scale: Scale): Row[] {
  const isLight = isSoftware(scale) && scale.size === 'starter';
  const kernels = isLight ? lightKernelRows(scale) : kernelRows(scale);
  return [...kernels, frameRow(scale), ditRow(scale), trainingRow(scale)];
}
