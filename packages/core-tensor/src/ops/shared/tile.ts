import type { Device } from '../../device.js';

/** The constants of `tile.wgsl`, largest first. A tile is 4 * down * tall by 4 * across * wide. */
const TILES = {
  hardware: [
    { down: 16, across: 16, tall: 2, wide: 2, deep: 4 },
    { down: 8, across: 16, tall: 2, wide: 1, deep: 4 },
    { down: 8, across: 8, tall: 1, wide: 1, deep: 4 },
  ],
  // A load costs a CPU many multiply-adds, and least where all its lanes take the same row.
  software: [
    { down: 1, across: 8, tall: 4, wide: 2, deep: 0 },
    { down: 1, across: 8, tall: 1, wide: 1, deep: 0 },
  ],
};
/** The workgroups that keep a large GPU busy, or a CPU. */
const BUSY_GROUPS = { hardware: 256, software: 16 };
/** A shorter stretch of depth would not repay the dispatch that adds the stretches up. */
const SHORTEST_STRETCH = 512;

interface Product {
  batch: number;
  m: number;
  n: number;
  k: number;
}

/**
 * The largest tile that keeps the device busy and is not mostly empty. If the groups are still
 * few, a caller that
 * `canSplit` gets the depth in `splits` stretches, each with workgroups of its own.
 */
export function tilingFor(device: Device, { batch, m, n, k }: Product, { canSplit = false } = {}) {
  const { software } = device.traits;
  const kind = software ? 'software' : 'hardware';
  const tilings = TILES[kind].map((tile) => {
    const [rows, columns] = [4 * tile.down * tile.tall, 4 * tile.across * tile.wide];
    const groups = batch * Math.ceil(m / rows) * Math.ceil(n / columns);
    return {
      ...tile,
      groups,
      suits: groups >= BUSY_GROUPS[kind] && 2 * m > rows && 2 * n > columns,
    };
  });
  const tiling = tilings.find(({ suits }) => suits) ?? tilings[tilings.length - 1];
  const wanted = Math.min(
    Math.ceil(BUSY_GROUPS[kind] / tiling.groups),
    Math.floor(k / SHORTEST_STRETCH),
  );
  const splits = canSplit && !software ? Math.max(1, wanted) : 1;
  const stretch = 4 * Math.ceil(k / splits / 4);
  return {
    ...tiling,
    splits,
    stretch,
    ragged: Number(k % 4 !== 0),
    groups: tiling.groups * splits,
  };
}
