// A run's log as an SVG: both losses, and under them the learning rate.
import type { LogEntry } from '@dyad/core-tensor';

const [WIDTH, HEIGHT, LEFT, RIGHT] = [760, 480, 64, 732];
const LOSS_ROWS = [340, 56] as const;
const RATE_ROWS = [432, 380] as const;
const COLOURS = { loss: '#0a84c8', heldOutLoss: '#d55e00', learningRate: '#666' };
/** Losses that span more than this ratio get a logarithmic axis, or the run's end would look flat. */
const LOG_RATIO = 5;

type Scale = (value: number) => number;

function scale([low, high]: readonly number[], [from, to]: readonly number[]): Scale {
  return (value) => Number((from + ((value - low) / (high - low)) * (to - from)).toFixed(1));
}

/** About `count` round numbers from `low` to `high`. */
function evenTicks(low: number, high: number, count: number, least = 0): number[] {
  const rough = Math.max(least, (high - low) / count);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const gap = decade * ([1, 2, 5].find((times) => times * decade >= rough) ?? 10);
  const first = Math.ceil(low / gap);
  return Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, i) => (first + i) * gap);
}

function logTicks(low: number, high: number): number[] {
  const decades = evenTicks(Math.floor(Math.log10(low)), Math.log10(high), 8, 1);
  return decades
    .flatMap((decade) =>
      (decades.length > 4 ? [1] : [1, 2, 5]).map((times) => times * 10 ** decade),
    )
    .filter((tick) => tick >= low && tick <= high);
}

function lossAxis(log: readonly LogEntry[]): { y: Scale; ticks: number[] } {
  const losses = log.flatMap(({ loss, heldOutLoss }) => [loss, heldOutLoss]).sort((p, q) => p - q);
  const [least, most] = [losses[0], losses[losses.length - 1]];
  if (least > 0 && most > LOG_RATIO * least) {
    const [low, high] = [least / 1.2, most * 1.2];
    const y = scale([Math.log(low), Math.log(high)], LOSS_ROWS);
    return { y: (loss) => y(Math.log(loss)), ticks: logTicks(low, high) };
  }
  const margin = Math.max(0.08 * (most - least), 1e-3 * Math.abs(most), 1e-9);
  const [low, high] = [least - margin, most + margin];
  return { y: scale([low, high], LOSS_ROWS), ticks: evenTicks(low, high, 7) };
}

function label(value: number): string {
  const isPlain = value === 0 || (value >= 1e-4 && value < 1e7);
  return isPlain ? String(Number(value.toPrecision(6))) : value.toExponential(0);
}

function text(x: number, y: number, anchor: string, content: string, colour = '#222'): string {
  const escaped = content.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return `<text x="${x}" y="${y}" text-anchor="${anchor}" fill="${colour}">${escaped}</text>`;
}

const rule = (path: string): string => `<path d="${path}" stroke="#e2e2e2"/>`;

/** The axis runs to `steps`, so an unfinished run shows how far it has to go. */
export function plotLosses(title: string, log: readonly LogEntry[], steps: number): string {
  const x = scale([0, steps], [LEFT, RIGHT]);
  const { y, ticks } = lossAxis(log);
  const peak = log.reduce((most, { learningRate }) => Math.max(most, learningRate), 0);
  const rateY = scale([0, peak], RATE_ROWS);
  const kept = log.findLast((entry) => entry.kept) ?? log[0];

  const curve = (name: keyof typeof COLOURS, toY: Scale): string => {
    const points = log.map((entry) => `${x(entry.step)} ${toY(entry[name])}`);
    // The stroke of no length at its end makes a single report a dot.
    return `<path d="M${points.join('L')}h0" fill="none" stroke="${COLOURS[name]}" stroke-width="${log.length > 1 ? 2 : 6}" stroke-linecap="round" stroke-linejoin="round"/>`;
  };
  const level = (value: number, row: number): string =>
    rule(`M${LEFT} ${row}H${RIGHT}`) + text(LEFT - 8, row + 4, 'end', label(value));
  const column = (step: number): string =>
    rule([LOSS_ROWS, RATE_ROWS].map(([from, to]) => `M${x(step)} ${from}V${to}`).join('')) +
    text(x(step), RATE_ROWS[0] + 18, 'middle', label(step));

  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${HEIGHT}" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13">`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
    `<g font-size="15" font-weight="bold">${text(LEFT, 24, 'start', title)}</g>`,
    text(LEFT, 46, 'start', '— training loss', COLOURS.loss),
    text(LEFT + 125, 46, 'start', '— held-out loss', COLOURS.heldOutLoss),
    text(RIGHT, 46, 'end', `○ kept: ${kept.heldOutLoss.toPrecision(4)} at step ${kept.step}`),
    text(LEFT, RATE_ROWS[1] - 10, 'start', 'learning rate', COLOURS.learningRate),
    text((LEFT + RIGHT) / 2, HEIGHT - 10, 'middle', 'step'),
    ...evenTicks(0, steps, 8, 1).map(column),
    ...ticks.map((tick) => level(tick, y(tick))),
    level(0, rateY(0)),
    level(Number(peak.toPrecision(2)), rateY(peak)),
    curve('loss', y),
    curve('heldOutLoss', y),
    curve('learningRate', rateY),
    `<circle cx="${x(kept.step)}" cy="${y(kept.heldOutLoss)}" r="6" fill="none" stroke="#222" stroke-width="1.5"/>`,
    '</svg>\n',
  ].join('\n');
}
