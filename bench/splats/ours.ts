import { lookAt, readSplats, SplatRenderer } from '@dyad/gaussian-splat';
import type { Opener } from './entrant.js';

export const openOurs: Opener = async (canvas, ply, first) => {
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) throw new Error('Chromium has no WebGPU adapter.');
  const device = await adapter.requestDevice();
  const target = canvas.getContext('webgpu') as GPUCanvasContext;
  target.configure({ device, format: navigator.gpu.getPreferredCanvasFormat() });
  const renderer = new SplatRenderer(device);
  const scene = [{ cloud: renderer.upload(await readSplats(ply)) }];
  await renderer.prepare(scene, lookAt(first));
  return {
    name: 'dyad',
    device,
    draw: (view) => renderer.draw(scene, lookAt(view), { target, background: [0, 0, 0] }),
  };
};
