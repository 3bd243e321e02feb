import { setImmediate } from 'node:timers/promises';
import type { Device } from '@dyad/core-tensor/node';
import { Painter } from '@dyad/gaussian-splat';

export type Paint = Painter['paint'];

export async function withPainter<Result>(
  { gpu }: Device,
  use: (paint: Paint) => Promise<Result>,
): Promise<Result> {
  const painter = new Painter(gpu);
  try {
    // Ctrl-C is heard only when the event loop turns.
    return await use((scene, camera) => setImmediate().then(() => painter.paint(scene, camera)));
  } finally {
    painter.dispose();
  }
}
