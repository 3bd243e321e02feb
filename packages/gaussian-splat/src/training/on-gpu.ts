// The operation on WebGPU: the viewer's own stages, with tensors for their memory.
import { concat } from '@dyad/core-tensor';
import { dispatch, threads } from '@dyad/core-tensor/kernels';
import { FOOTPRINT } from '../cpu/project.js';
import { compositeGradient, projectGradient } from '../generated/gradients.js';
import type { Queue } from '../gpu/queue.js';
import {
  composite,
  listTiles,
  Skinning,
  tileCount,
  usualCapacity,
  type Page,
} from '../gpu/stages.js';
import { CHANNELS } from '../scene.js';
import type { Job, Pass } from './pass.js';

/** Nothing is read back to grow the lists, so they start larger than a viewer's. */
const ROOM = 4;
/** What fits WebGPU's default binding. */
const MAX_PAIRS = 2 ** 25;

export function drawOnGpu({ rows, degree, isSkinned, view, lens }: Job): Pass {
  const { device } = rows;
  const [count, stride] = rows.shape;
  const queue: Queue = {
    software: device.traits.software,
    scratch: (_name, words) => device.empty([Math.max(1, words)], 'int32'),
    upload: (_name, values) => device.tensor(values),
    run: dispatch,
  };
  const pose = device.tensor(view);
  const SKINNING = isSkinned ? Skinning.ownMatrix : Skinning.rigid;
  const unmorphed = { offsets: pose, morphed: 0, morphCount: 0, weightsAt: 0 };
  const page: Page = { ...lens, ...unmorphed, rows, count, stride, DEGREE: degree, SKINNING, pose };
  const lists = listTiles(
    queue,
    [page],
    lens,
    Math.min(ROOM * usualCapacity(count, lens), MAX_PAIRS),
  );
  const picture = device.empty([lens.height, lens.width, CHANNELS]);
  composite(queue, lists, picture, false);

  return {
    picture,
    gradient(dPicture) {
      const dFootprints = device.zeros([Math.max(1, count), FOOTPRINT]);
      const pixelPairs = concat([picture, dPicture], 2);
      dispatch(compositeGradient, { ...lists, pixelPairs, out: dFootprints }, tileCount(lens));
      const out = device.zeros(rows.shape);
      dispatch(
        projectGradient,
        { ...page, first: 0, footprints: lists.footprints, dFootprints, out },
        threads(count),
      );
      return out;
    },
  };
}
