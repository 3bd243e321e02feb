import { setImmediate } from 'node:timers/promises';
import type { Device } from '@dyad/core-tensor/node';
import {
  renderOnCpu,
  SplatRenderer,
  type Camera,
  type GpuCloud,
  type Instance,
  type Picture,
  type Splats,
} from '@dyad/gaussian-splat';

export type Paint = (scene: readonly Instance[], camera: Camera) => Promise<Picture>;

/** Draws on the device's GPU, where a cloud stays while it is in the scene, or else on the CPU. */
export async function withPainter<Result>(
  { gpu }: Device,
  use: (paint: Paint) => Promise<Result>,
): Promise<Result> {
  // Ctrl-C is heard only when the event loop turns.
  if (!gpu) return use((scene, camera) => setImmediate().then(() => renderOnCpu(scene, camera)));
  const renderer = new SplatRenderer(gpu);
  const uploads = new Map<Splats, GpuCloud>();
  const uploaded = (instance: Instance): Instance<GpuCloud> => {
    const cloud = uploads.get(instance.cloud) ?? renderer.upload(instance.cloud);
    uploads.set(instance.cloud, cloud);
    return { ...instance, cloud };
  };
  try {
    return await use((scene, camera) => {
      for (const [cloud, upload] of uploads) {
        if (scene.some((instance) => instance.cloud === cloud)) continue;
        upload.dispose();
        uploads.delete(cloud);
      }
      return renderer.read(scene.map(uploaded), camera);
    });
  } finally {
    renderer.dispose();
  }
}
