// PlayCanvas on WebGPU, where it culls and sorts on the GPU within each frame, as dyad does.
import * as pc from 'playcanvas';
import type { Opener } from './entrant.js';

/** By default it drops splats of under two pixels, and refreshes colours every ten degrees. */
const EVERY_SPLAT = { minPixelSize: 0, minContribution: 0, colorUpdateAngle: 0 };

export const playCanvas =
  (everySplat: boolean): Opener =>
  async (canvas, ply, { fieldOfView }) => {
    const graphicsDevice = await pc.createGraphicsDevice(canvas, {
      deviceTypes: [pc.DEVICETYPE_WEBGPU],
      // Its manual advises against multisampling splats.
      antialias: false,
    });
    const app = new pc.Application(canvas, { graphicsDevice });
    if (app.scene.gsplat.currentRenderer !== pc.GSPLAT_RENDERER_RASTER_GPU_SORT)
      throw new Error('PlayCanvas would sort in a worker, outside the time of a frame.');
    app.scene.gsplat.useTonemap = false;
    if (everySplat) Object.assign(app.scene.gsplat, EVERY_SPLAT);

    const asset = new pc.Asset('splats', 'gsplat', { url: ply });
    await new Promise((resolve, reject) => {
      asset.once('load', resolve);
      asset.once('error', (reason) => reject(new Error(`PlayCanvas did not load it: ${reason}`)));
      app.assets.add(asset);
      app.assets.load(asset);
    });
    const [splats, camera] = [new pc.Entity(), new pc.Entity()];
    splats.addComponent('gsplat', { asset });
    camera.addComponent('camera', { clearColor: pc.Color.BLACK, fov: fieldOfView });
    app.root.addChild(splats);
    app.root.addChild(camera);

    return {
      name: `PlayCanvas ${pc.version}`,
      device: (graphicsDevice as unknown as { wgpu: GPUDevice }).wgpu,
      draw({ eye, target, up = [0, 1, 0] }) {
        camera.setPosition(...eye);
        camera.lookAt(...target, ...up);
        // One turn of its own loop, which would otherwise wait for the screen.
        app.update(0);
        app.fire('framerender');
        app.render();
        app.fire('frameend');
      },
    };
  };
