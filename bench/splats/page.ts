// The half of the splat benchmark that runs in Chromium.
import { isSoftware } from '@dyad/core-tensor/kernels';
import type { Viewpoint } from '@dyad/gaussian-splat';
import { median } from '../harness/measure.js';
import type { Entrant } from './entrant.js';
import { openOurs } from './ours.js';
import { playCanvas } from './playcanvas.js';

export interface Result {
  name: string;
  adapter: string;
  software: boolean;
  ms: number;
  /** The last frame, as the data URL of a PNG. */
  picture: string;
}

/** Untimed: shaders compile, and PlayCanvas takes a few frames to show a new cloud. */
const WARM_UP_FRAMES = 3;

async function timeFrame({ device, draw }: Entrant, view: Viewpoint): Promise<number> {
  const start = performance.now();
  await Promise.all([draw(view), device.queue.onSubmittedWorkDone()]);
  return performance.now() - start;
}

/** Has the renderers draw each view in turn. */
export async function race(
  ply: string,
  views: Viewpoint[],
  everySplat: boolean,
): Promise<Result[]> {
  const lanes = [];
  for (const open of [openOurs, playCanvas(everySplat)]) {
    const { width, height } = views[0];
    const canvas = Object.assign(document.createElement('canvas'), { width, height });
    const entrant = await open(canvas, ply, views[0]);
    for (let frame = 0; frame < WARM_UP_FRAMES; frame++) await timeFrame(entrant, views[0]);
    lanes.push({ canvas, entrant, times: [] as number[] });
  }
  for (const view of views.slice(1))
    for (const { entrant, times } of lanes) times.push(await timeFrame(entrant, view));

  return lanes.map(({ canvas, entrant: { name, device, draw }, times }) => {
    // A canvas keeps its pixels only until the page next shows it.
    draw(views[views.length - 1]);
    const { vendor, architecture, description } = device.adapterInfo;
    return {
      name,
      adapter: description || `${vendor} ${architecture}`,
      software: isSoftware(device.adapterInfo),
      ms: median(times),
      picture: canvas.toDataURL(),
    };
  });
}
