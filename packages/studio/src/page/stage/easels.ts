// The two ways from splats to a bitmap.
import { isSoftware } from '@dyad/core-tensor/kernels';
import { renderOnCpu, SplatRenderer, toBytes } from '@dyad/gaussian-splat';
import type { Camera, GpuCloud, Instance, Splats } from '@dyad/gaussian-splat';

export interface RendererInfo {
  kind: 'webgpu' | 'cpu';
  name: string;
  /** Why it is not WebGPU, and the remedy. */
  advice?: string;
}

export interface Easel {
  info: RendererInfo;
  /** Does what a scene needs only once, so that `paint` can be timed. */
  prepare?(scene: Instance[], camera: Camera): Promise<void>;
  paint(scene: Instance[], camera: Camera): Promise<ImageBitmap>;
  forget?(clouds: Splats[]): void;
}

const ACCELERATE = 'Turn on graphics acceleration in the browser’s settings.';

/** A software adapter is no faster than the CPU rasteriser, so it is taken only on request. */
export async function openEasel(wanted: string | null): Promise<Easel> {
  if (wanted === 'cpu') return cpuEasel();
  if (!navigator.gpu) {
    return cpuEasel(
      isSecureContext
        ? 'This browser has no WebGPU. Update it, or try a recent Chrome, Edge, Firefox or Safari.'
        : 'Browsers offer WebGPU only to secure pages. Open this one over HTTPS.',
    );
  }
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) return cpuEasel(`WebGPU found no graphics adapter. ${ACCELERATE}`);
  const { vendor, architecture } = adapter.info;
  if (isSoftware(adapter.info) && wanted !== 'webgpu')
    return cpuEasel(`WebGPU found only a software adapter. ${ACCELERATE}`);
  return adapter.requestDevice().then(
    (device) => gpuEasel(device, `WebGPU, ${vendor} ${architecture}`.trim()),
    () => cpuEasel('WebGPU gave no device. Close other 3D pages, and reload this one.'),
  );
}

export function cpuEasel(advice?: string): Easel {
  return {
    info: { kind: 'cpu', name: 'CPU', advice },
    paint(scene, camera) {
      const bytes = toBytes(renderOnCpu(scene, camera)) as ImageDataArray;
      return createImageBitmap(new ImageData(bytes, camera.width));
    },
  };
}

function gpuEasel(device: GPUDevice, name: string): Easel {
  const renderer = new SplatRenderer(device);
  const canvas = new OffscreenCanvas(1, 1);
  const target = canvas.getContext('webgpu') as GPUCanvasContext;
  const format = navigator.gpu.getPreferredCanvasFormat();
  target.configure({ device, format, alphaMode: 'premultiplied' });

  const uploads = new Map<Splats, GpuCloud>();
  const onGpu = (scene: Instance[]): Instance<GpuCloud>[] =>
    scene.map((instance) => {
      const cloud = uploads.get(instance.cloud) ?? renderer.upload(instance.cloud);
      uploads.set(instance.cloud, cloud);
      return { ...instance, cloud };
    });
  let prepared = '';

  return {
    info: { kind: 'webgpu', name },
    async prepare(scene, camera) {
      const view = [camera.width, camera.height, ...scene.map(({ cloud }) => cloud.count)].join();
      if (view !== prepared) await renderer.prepare(onGpu(scene), camera);
      prepared = view;
    },
    async paint(scene, camera) {
      if (canvas.width !== camera.width) canvas.width = camera.width;
      if (canvas.height !== camera.height) canvas.height = camera.height;
      const drawn = renderer.draw(onGpu(scene), camera, { target });
      const bitmap = canvas.transferToImageBitmap();
      await drawn;
      return bitmap;
    },
    forget(clouds) {
      for (const cloud of clouds) {
        uploads.get(cloud)?.dispose();
        uploads.delete(cloud);
      }
    },
  };
}
