// Figure 5 as SVG: for each tower a map of one stretch, above each head's habits in all clips.
import type { SpeechAttention } from '@dyad/dyaplex';
import { sharesByAge, sharesByHead } from './attention.js';

export interface Panel {
  title: string;
  /** [clips, frames] */
  clips: SpeechAttention[][];
}

const FRAME_SECONDS = 0.08;
const MAP_FRAMES = 50;
const [SIDE, PLOT_HEIGHT, MARGIN] = [300, 130, 60];
/** The share that is drawn darkest, in all maps alike. */
const DARKEST = 0.3;
const INK = '#08306b';
const BLOCK_COLOURS = ['#0072b2', '#e69f00', '#009e73', '#cc79a7'];

const round = (value: number): number => Number(value.toFixed(2));
const text = (x: number, y: number, words: string, more = ''): string =>
  `<text x="${round(x)}" y="${round(y)}" ${more}>${words}</text>`;
const moved = (x: number, y: number, parts: string[]): string =>
  `<g transform="translate(${x} ${y})">\n${parts.join('\n')}\n</g>`;

export function drawAttention(panels: Panel[]): string {
  const [width, height] = [panels.length * (SIDE + MARGIN) + 20, SIDE + PLOT_HEIGHT + 3 * MARGIN];
  const heads = panels.map(({ clips }) => sharesByHead(clips.flat()));
  const ceiling = Math.ceil(10 * Math.max(...heads.flat(2))) / 10;
  const columns = panels.map(({ title, clips }, i) =>
    moved(MARGIN + i * (SIDE + MARGIN), MARGIN / 2, [
      text(SIDE / 2, -10, title, 'font-weight="bold"'),
      ...drawMap(clips[0].slice(0, MAP_FRAMES)),
      moved(0, SIDE + MARGIN, drawHeads(heads[i], clips[0][0].heads, ceiling)),
    ]),
  );
  const key = `Maps: white is no attention, and the darkest blue ${100 * DARKEST}% or more. The dotted line is the frame's own speech.`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" font-family="sans-serif" font-size="12" text-anchor="middle">`,
    `<rect width="${width}" height="${height}" fill="white"/>`,
    ...columns,
    text(width / 2, height - 16, key),
    '</svg>\n',
  ].join('\n');
}

function drawMap(frames: SpeechAttention[]): string[] {
  const cells = frames.flatMap((frame, row) =>
    sharesByAge([frame])
      .slice(0, row + 1)
      .map((share, age) => {
        const opacity = round(Math.min(1, share / DARKEST));
        return `<rect x="${row - age}" y="${row}" width="1" height="1" opacity="${opacity}"/>`;
      }),
  );
  const seconds = round(frames.length * FRAME_SECONDS);
  return [
    `<g transform="scale(${SIDE / frames.length})" fill="${INK}" shape-rendering="crispEdges">${cells.join('')}</g>`,
    `<path d="M0 0L${SIDE} ${SIDE}" stroke="#d55e00" stroke-dasharray="2 4"/>`,
    ...drawAxes(SIDE, ['Speech (s)', 0, seconds], ["B's motion (s)", 0, seconds]),
  ];
}

function drawHeads(heads: number[][], headsInBlock: number, ceiling: number): string[] {
  const oldest = heads[0].length - 1;
  const colour = (block: number): string => BLOCK_COLOURS[block % BLOCK_COLOURS.length];
  const lines = heads.map((shares, head) => {
    const points = shares.flatMap((share, age) =>
      [(SIDE * age) / oldest, PLOT_HEIGHT * (1 - share / ceiling)].map(round),
    );
    return `<polyline points="${points.join(' ')}" fill="none" stroke="${colour(Math.floor(head / headsInBlock))}" stroke-width="1.5"/>`;
  });
  const labels = Array.from({ length: heads.length / headsInBlock }, (_, block) =>
    text(SIDE / 2, 16 * (block + 1), `Heads of block ${block + 1}`, `fill="${colour(block)}"`),
  );
  const ages: Axis = ['Age of the speech (s)', 0, round(oldest * FRAME_SECONDS)];
  return [...lines, ...labels, ...drawAxes(PLOT_HEIGHT, ages, ['Mean share', ceiling, 0])];
}

/** A title, and the values at the left and right, or the top and bottom. */
type Axis = [title: string, first: number, last: number];

function drawAxes(height: number, across: Axis, down: Axis): string[] {
  const at = ([, first, last]: Axis, share: number): string =>
    String(round(first + share * (last - first)));
  return [
    `<rect width="${SIDE}" height="${height}" fill="none" stroke="#555"/>`,
    ...[0, 0.5, 1].flatMap((share) => [
      text(share * SIDE, height + 15, at(across, share)),
      text(-5, share * height + 4, at(down, share), 'text-anchor="end"'),
    ]),
    text(SIDE / 2, height + 32, across[0]),
    text(-height / 2, -36, down[0], 'transform="rotate(-90)"'),
  ];
}
