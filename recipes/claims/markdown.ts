import { meanInterval } from '@dyad/metrics';

export function table(headings: string[], rows: string[][]): string {
  const rule = headings.map((_, column) => (column ? '---:' : '---'));
  return [headings, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** The mean, and half the width of Student's 95% interval for it. */
export function withMargin(values: number[], digits: number): string {
  const estimate = meanInterval(values);
  if (estimate.value === undefined) throw new Error(`There is no interval: ${estimate.reason}.`);
  const margin = estimate.interval[1] - estimate.value;
  return `${estimate.value.toFixed(digits)} ± ${margin.toFixed(digits)}`;
}

/** The same for differences, item by item. */
export function riseOver(baseline: number[], values: number[], digits: number): string {
  return withMargin(
    values.map((value, i) => value - baseline[i]),
    digits,
  );
}
