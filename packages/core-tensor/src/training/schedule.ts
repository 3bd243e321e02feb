export const SCHEDULES = ['trapezoid', 'cosine', 'linear', 'constant'] as const;

export interface Schedule {
  /**
   * What follows the warm-up. `trapezoid`, the default, holds and then falls to zero over the last
   * 40% of the steps. `cosine` and `linear` start to fall at once.
   */
  schedule?: (typeof SCHEDULES)[number];
  /** In steps; 2% of them by default. */
  warmup?: number;
}

/** The share of the peak learning rate at `step`, which counts from 0. */
export function rateFactor(
  step: number,
  steps: number,
  { schedule = 'trapezoid', warmup = 0.02 * steps }: Schedule = {},
): number {
  const progress = Math.max(0, step - warmup) / Math.max(1, steps - warmup);
  const decay = {
    trapezoid: (steps - step) / (0.4 * steps),
    cosine: (1 + Math.cos(Math.PI * progress)) / 2,
    linear: 1 - progress,
    constant: 1,
  }[schedule];
  return Math.min((step + 1) / Math.max(1, warmup), 1, decay);
}
