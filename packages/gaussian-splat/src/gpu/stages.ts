// The stages of a frame. Nothing is read back: sizes that only the GPU knows stay there.
import { threads } from '@dyad/core-tensor/kernels';
import type { Size } from '../cpu/composite.js';
import { FOOTPRINT } from '../cpu/project.js';
import * as shaders from '../generated/shaders.js';
import type { Lens } from '../placement.js';
import type { Memory, Queue } from './queue.js';
import { prefixSum, sortPairs } from './sort.js';

const TILE = 16;
/** A mean, a quaternion, log scales and an opacity start every row. */
export const GEOMETRY = 11;

export const Skinning = { rigid: 0, joints: 1, ownMatrix: 2 } as const;

/** Rows that fit one binding, and all that kernels/project.wgsl needs to know about them. */
export interface Page extends Lens {
  rows: Memory;
  count: number;
  stride: number;
  DEGREE: number;
  SKINNING: number;
  pose: Memory;
  weightsAt: number;
  offsets: Memory;
  morphed: number;
  morphCount: number;
}

/** The arguments of a kernel that walks the tiles. */
export interface TileLists extends Size {
  count: number;
  footprints: Memory;
  order: Memory;
  tiles: Memory;
  splats: Memory;
  listed: Memory;
}

export const tileCount = ({ width, height }: Size): number =>
  Math.ceil(width / TILE) * Math.ceil(height / TILE);

/** Room for the pairs of a splat and a tile that most views need. */
export const usualCapacity = (count: number, size: Size): number =>
  Math.min(count * tileCount(size), 4 * count + 256 * tileCount(size));

export function listTiles(
  queue: Queue,
  pages: readonly Page[],
  size: Size,
  capacity: number,
): TileLists {
  const { width, height } = size;
  const count = pages.reduce((sum, page) => sum + page.count, 0);

  queue.stage?.('project');
  const footprints = queue.scratch('footprints', Math.max(1, count) * FOOTPRINT);
  const [keys, unsorted] = [queue.scratch('depths', count), queue.scratch('order', count)];
  let first = 0;
  for (const page of pages) {
    queue.run(
      shaders.project,
      { ...page, first, footprints, keys, order: unsorted },
      threads(page.count),
    );
    first += page.count;
  }

  // Sorting by depth first, and then stably by tile, needs no 64-bit keys.
  queue.stage?.('depth sort');
  const known = queue.upload('count', Int32Array.of(count));
  const order = sortPairs(queue, 'depths', { keys, values: unsorted }, known, count, 32).values;

  queue.stage?.('tile lists');
  const starts = queue.scratch('starts', count + 1);
  const listed = queue.scratch('listed', 4);
  const [tiles, splats] = [queue.scratch('tiles', capacity), queue.scratch('splats', capacity)];
  const lists = { count, width, height, footprints, order, tiles, splats, listed };
  queue.run(shaders.listTiles, { ...lists, starts, capacity, writing: 0 }, threads(count + 1));
  prefixSum(queue, 'starts', starts, count + 1);
  queue.run(shaders.listTiles, { ...lists, starts, capacity, writing: 1 }, threads(count + 1));

  queue.stage?.('tile sort');
  const bits = 32 - Math.clz32(tileCount(size) - 1);
  const sorted = sortPairs(queue, 'tiles', { keys: tiles, values: splats }, listed, capacity, bits);
  return { ...lists, tiles: sorted.keys, splats: sorted.values };
}

/** Draws the lists into `out`: packed pixels for the screen, or five floats each. */
export function composite(queue: Queue, lists: TileLists, out: Memory, isPacked: boolean): void {
  queue.stage?.('composite');
  const [args, tiles] = [{ ...lists, out, PACKED: Number(isPacked) }, tileCount(lists)];
  if (!queue.software) return queue.run(shaders.composite, args, tiles);
  const busy = queue.upload('busy tiles', new Int32Array(4 + tiles));
  queue.run(shaders.findBusyTiles, { ...args, busy }, threads(tiles));
  queue.run(shaders.compositeCulled, { ...args, busy }, tiles, busy);
}
