import type { Camera } from './camera.js';
import { renderOnCpu } from './cpu/render.js';
import type { GpuCloud } from './gpu/cloud.js';
import { SplatRenderer } from './gpu/renderer.js';
import type { Instance, Picture } from './scene.js';
import type { Splats } from './splats.js';

/** Draws pictures into memory: on a GPU, where a cloud stays while it is in the scene, or else on the CPU. */
export class Painter {
  private readonly renderer?: SplatRenderer;
  private readonly uploads = new Map<Splats, GpuCloud>();

  constructor(gpu?: GPUDevice) {
    this.renderer = gpu && new SplatRenderer(gpu);
  }

  async paint(scene: readonly Instance[], camera: Camera): Promise<Picture> {
    const { renderer, uploads } = this;
    if (!renderer) return renderOnCpu(scene, camera);
    for (const [cloud, upload] of uploads) {
      if (scene.some((instance) => instance.cloud === cloud)) continue;
      upload.dispose();
      uploads.delete(cloud);
    }
    const uploaded = scene.map((instance) => {
      const cloud = uploads.get(instance.cloud) ?? renderer.upload(instance.cloud);
      uploads.set(instance.cloud, cloud);
      return { ...instance, cloud };
    });
    return renderer.read(uploaded, camera);
  }

  dispose(): void {
    this.renderer?.dispose();
    this.uploads.clear();
  }
}
