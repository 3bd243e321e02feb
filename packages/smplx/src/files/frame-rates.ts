/** What cameras and capture systems run at, with NTSC's slightly slower kin. */
const USUAL_RATES = [12, 15, 24, 25, 30, 48, 50, 60, 72, 90, 100, 120, 240].concat(
  [24, 30, 48, 60, 120].map((rate) => (rate * 1000) / 1001),
);

export function nearestUsualRate(fps: number): number {
  return USUAL_RATES.reduce((best, rate) =>
    Math.abs(rate - fps) < Math.abs(best - fps) ? rate : best,
  );
}
