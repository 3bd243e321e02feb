import type { Device } from '../../device.js';

/** The constants of `tile.wgsl`. A tile is 4 * down * tall rows by 4 * across * wide columns. */
type Tile = Record<'down' | 'across' | 'tall' | 'wide' | 'deep', number>;
type Tiling = Tile & Record<'ragged' | 'splits' | 'stretch' | 'groups', number>;

/** The tiles, largest first, and the workgroups that keep a large GPU busy. */
const HARDWARE = {
  tiles: [
    { down: 16, across: 16, tall: 2, wide: 2, deep: 4 },
    { down: 8, across: 16, tall: 2, wide: 1, deep: 4 },
    { down: 8, across: 8, tall: 1, wide: 1, deep: 4 },
  ],
  busy: 256,
};
/** A load costs a CPU many multiply-adds, and least where all its lanes take the same row. */
const SOFTWARE = {
  tiles: [
    { down: 1, across: 8, tall: 4, wide: 2, deep: 0 },
    { down: 1, across: 8, tall: 1, wide: 1, deep: 0 },
  ],
  busy: 8,
};
/** A shorter stretch of depth would not repay the dispatch that adds the stretches up. */
const SHORTEST_STRETCH = 256;
/** The workgroups at which more splits stop gaining, on an H200. */
const SPLIT_GROUPS = 640;

interface Product {
  batch: number;
  m: number;
  n: number;
  k: number;
}

function countTiles({ down, across, tall, wide }: Tile, { batch, m, n }: Product) {
  const [rows, columns] = [4 * down * tall, 4 * across * wide];
  const count = batch * Math.ceil(m / rows) * Math.ceil(n / columns);
  return { count, mostlyEmpty: 2 * m <= rows || 2 * n <= columns };
}

/**
 * The largest tile that keeps the device busy, and its workgroups. If tiles are few, a caller that
 * `canSplit` gets the depth in `splits` stretches, each with workgroups of its own.
 */
export function tilingFor(device: Device, product: Product, { canSplit = false } = {}): Tiling {
  const { k } = product;
  const { software } = device.traits;
  const { tiles, busy } = software ? SOFTWARE : HARDWARE;
  const mostSplits = canSplit && !software ? Math.max(1, Math.floor(k / SHORTEST_STRETCH)) : 1;
  const suits = (tile: Tile, rank: number): boolean => {
    const { count, mostlyEmpty } = countTiles(tile, product);
    // The largest tile gains too little to pay for a split.
    return count * (rank === 0 ? 1 : mostSplits) >= busy && !mostlyEmpty;
  };
  const tile = tiles.find(suits) ?? tiles[tiles.length - 1];
  const { count } = countTiles(tile, product);
  const wanted = tile === tiles[0] ? 1 : Math.round(SPLIT_GROUPS / count);
  const splits = Math.max(1, Math.min(wanted, mostSplits));
  return {
    ...tile,
    // A depth of one block would not repay its barriers.
    deep: k > 4 ? tile.deep : 0,
    ragged: Number(k % 4 !== 0),
    splits,
    stretch: 4 * Math.ceil(k / splits / 4),
    groups: count * splits,
  };
}
