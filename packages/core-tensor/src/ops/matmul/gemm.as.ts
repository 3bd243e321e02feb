// A product of any size. Unless it suits `dots`, a block of B is packed to stay in the second-level cache,
// and a few rows of A to stay in the first. Each output's sum has one order, whichever rows and columns are asked for.
import { F32, floatAt } from '../shared/halves.as';
import { scratch } from '../shared/scratch.as';
import { at } from '../shared/simd.as';
import { dots, LEAST_DOT_DEPTH } from './dots.as';
import { multiplyPanels, packAcross, packLines, panelSize, ZEROS } from './panels.as';

const DEPTH = 256;
const COLUMNS = 256;
const ROWS = 16;
const packedA = scratch(ROWS * DEPTH);
const packedB = scratch(COLUMNS * DEPTH);

function pack(
  out: usize,
  width: i32,
  format: i32,
  source: usize,
  lineStride: i32,
  depthStride: i32,
  lines: i32,
  depth: i32,
): void {
  if (depthStride == 1) packLines(out, width, format, source, lineStride, lines, depth);
  else packAcross(out, width, format, source, depthStride, lines, depth);
}

/**
 * c[i, j] = addend[i * addendRow + j] + the sum over d of a[i * aRow + d * aDepth] * b[j * bColumn + d * bDepth].
 * One stride of each side is 1. The addend may be c, or `ZEROS`.
 */
export function gemm(
  a: usize,
  aRow: i32,
  aDepth: i32,
  bFormat: i32,
  b: usize,
  bColumn: i32,
  bDepth: i32,
  c: usize,
  cRow: i32,
  addend: usize,
  addendRow: i32,
  m: i32,
  n: i32,
  k: i32,
): void {
  if (aDepth == 1 && bDepth == 1 && k >= LEAST_DOT_DEPTH && k % 4 == 0) {
    dots(a, aRow, bFormat, b, bColumn, c, cRow, addend, addendRow, m, n, k);
    return;
  }
  for (let left = 0; left < n; left += COLUMNS) {
    const columns = min(COLUMNS, n - left);
    for (let front = 0; front < max(k, 1); front += DEPTH) {
      const depth = min(DEPTH, k - front);
      const before = front == 0 ? addend : c;
      const beforeRow = front == 0 ? addendRow : cRow;
      pack(
        packedB,
        8,
        bFormat,
        floatAt(bFormat, b, left * bColumn + front * bDepth),
        bColumn,
        bDepth,
        columns,
        depth,
      );
      for (let i = 0; i < m; i += ROWS) {
        const rows = min(ROWS, m - i);
        pack(packedA, 4, F32, at(a, i * aRow + front * aDepth), aRow, aDepth, rows, depth);
        for (let j = 0; j < columns; j += 8) {
          const panel = at(packedB, panelSize(j, depth));
          const out = at(c, i * cRow + left + j);
          const start = before == ZEROS ? ZEROS : at(before, i * beforeRow + left + j);
          multiplyPanels(packedA, panel, depth, out, cRow, start, beforeRow, rows, columns - j);
        }
      }
    }
  }
}
