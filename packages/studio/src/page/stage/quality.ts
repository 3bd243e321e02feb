export interface Quality {
  /** The most that a picture may have. */
  pixels: number;
  /** Metres between splats, or 0 for all of them. */
  spacing: number;
}

/** From the finest. Each costs between a half and two thirds of the one before. */
export const LADDER: readonly Quality[] = [
  { pixels: 3_700_000, spacing: 0 },
  { pixels: 2_000_000, spacing: 0 },
  { pixels: 1_000_000, spacing: 0 },
  { pixels: 600_000, spacing: 0.007 },
  { pixels: 360_000, spacing: 0.011 },
  { pixels: 220_000, spacing: 0.016 },
  { pixels: 130_000, spacing: 0.023 },
  { pixels: 70_000, spacing: 0.034 },
];

/** So many slow frames in a row are no accident. */
const SLOW_RUN = 3;
const FAST_RUN = 20;

/** Finds the finest rung of the ladder at which frames take less than `budget` milliseconds. */
export class Governor {
  private run = 0;
  /** The fast frames that it takes to try each rung. Every failure there doubles them. */
  private readonly patience = LADDER.map(() => FAST_RUN);

  constructor(
    public rung: number,
    private readonly budget: number,
  ) {}

  record(milliseconds: number): void {
    const pace = milliseconds > this.budget ? -1 : milliseconds < this.budget / 2 ? 1 : 0;
    this.run = Math.sign(this.run) === pace ? this.run + pace : pace;
    const isHopeless = milliseconds > 10 * this.budget;
    if ((this.run <= -SLOW_RUN || isHopeless) && this.rung < LADDER.length - 1) {
      this.patience[this.rung++] *= 2;
      this.run = 0;
    } else if (this.rung > 0 && this.run >= this.patience[this.rung - 1]) {
      this.rung--;
      this.run = 0;
    }
  }
}

export interface Size {
  width: number;
  height: number;
}

/** A box's own size, or the largest of its shape with no more than `pixels`. */
export function fit({ width, height }: Size, pixels: number): Size {
  const scale = Math.min(1, Math.sqrt(pixels / (width * height)));
  const scaled = (side: number): number => Math.max(1, Math.floor(side * scale));
  return { width: scaled(width), height: scaled(height) };
}
