// MediaPipe's pose detector, kept off the page's thread and off the network.
import { LandmarkTracker, type Tracked } from '@dyad/smplx';
import type { PoseLandmarker } from '@mediapipe/tasks-vision';
import wasmLoaderPath from '@mediapipe/tasks-vision/vision_wasm_module_internal.js?url';
import wasmBinaryPath from '@mediapipe/tasks-vision/vision_wasm_module_internal.wasm?url';
import { expose } from 'comlink';
import { bytesOf } from '../files.js';

// MediaPipe posts usage figures to Google with `fetch`, and has no option not to.
const { fetch } = globalThis;
globalThis.fetch = (input, init) =>
  new URL(new Request(input).url).origin === location.origin
    ? fetch(input, init)
    : Promise.reject(new TypeError('The tracker may not reach other sites.'));

const tracker = new LandmarkTracker();
let detector: PoseLandmarker;

const tracking = {
  async open(model: Blob): Promise<void> {
    const { PoseLandmarker } = await import('@mediapipe/tasks-vision');
    detector = await PoseLandmarker.createFromOptions(
      { wasmLoaderPath, wasmBinaryPath },
      { baseOptions: { modelAssetBuffer: await bytesOf(model) }, runningMode: 'VIDEO' },
    ).catch((cause: unknown) => {
      throw new Error('The tracker could not start; it needs a pose landmarker’s .task file.', {
        cause,
      });
    });
  },

  track(picture: ImageBitmap, milliseconds: number): Tracked {
    const [pose] = detector.detectForVideo(picture, milliseconds).worldLandmarks;
    picture.close();
    return tracker.push({ pose }, milliseconds / 1000);
  },
};
export type Tracking = typeof tracking;

expose(tracking);
