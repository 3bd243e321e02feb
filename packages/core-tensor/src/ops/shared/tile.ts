import type { Device } from '../../device.js';

/** The constants of `tile.wgsl`. */
interface Tile {
  down: number;
  across: number;
  tall: number;
  wide: number;
  steps: number;
}

/** Largest first. */
const TILES: Record<'hardware' | 'software', Tile[]> = {
  hardware: [
    { down: 16, across: 16, tall: 2, wide: 2, steps: 16 },
    { down: 8, across: 16, tall: 2, wide: 1, steps: 16 },
    { down: 8, across: 8, tall: 1, wide: 1, steps: 16 },
  ],
  software: [
    { down: 1, across: 8, tall: 4, wide: 2, steps: 0 },
    { down: 1, across: 8, tall: 1, wide: 1, steps: 0 },
  ],
};

export function tilingFor(device: Device, batch: number, m: number, n: number) {
  const { software } = device.traits;
  const tilings = TILES[software ? 'software' : 'hardware'].map((tile) => ({
    ...tile,
    groups:
      batch *
      Math.ceil(m / (4 * tile.down * tile.tall)) *
      Math.ceil(n / (4 * tile.across * tile.wide)),
  }));
  return (
    tilings.find(({ groups }) => groups >= (software ? 16 : 256)) ?? tilings[tilings.length - 1]
  );
}
