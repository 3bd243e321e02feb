/** One of `worldSize` processes that share a job, counted from 0. */
export interface Rank {
  rank: number;
  worldSize: number;
}

export const ALONE: Rank = { rank: 0, worldSize: 1 };

/** From `RANK` and `WORLD_SIZE`, as `torchrun` sets them. A process is alone unless one tells of others. */
export function rankFrom({ RANK, WORLD_SIZE }: Record<string, string | undefined>): Rank {
  if ((RANK || '0') === '0' && (WORLD_SIZE || '1') === '1') return ALONE;
  const [rank, worldSize] = [RANK, WORLD_SIZE].map((text = '') =>
    /^\s*\d{1,6}\s*$/.test(text) ? Number(text) : NaN,
  );
  if (rank < worldSize) return { rank, worldSize };
  throw new Error(
    `RANK is ${RANK || 'not set'} and WORLD_SIZE is ${WORLD_SIZE || 'not set'}; set whole numbers with RANK from 0 to WORLD_SIZE - 1, or neither.`,
  );
}

/** Dealt like cards, so that a run of long conversations is shared too. */
export function shareOf<Item>(items: readonly Item[], { rank, worldSize }: Rank): Item[] {
  return items.filter((_, i) => i % worldSize === rank);
}
