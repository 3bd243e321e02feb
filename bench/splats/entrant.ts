import type { Viewpoint } from '@dyad/gaussian-splat';

/** A renderer on a device and a canvas of its own, with the splats already on that device. */
export interface Entrant {
  name: string;
  device: GPUDevice;
  /** Sorts and draws one frame over black. It has submitted all its work when it returns. */
  draw(view: Viewpoint): unknown;
}

export type Opener = (canvas: HTMLCanvasElement, ply: string, view: Viewpoint) => Promise<Entrant>;
