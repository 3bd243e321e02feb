import type { Tracked } from '@dyad/smplx';
import { signal } from '@preact/signals';
import { transfer } from 'comlink';
import { blobOf, type Source } from '../files.js';
import { Thread } from '../thread.js';
import { explaining } from './access.js';
import type { Tracking } from './tracker.worker.js';

export const POSE_MODEL_URL = new URL(
  'https://storage.googleapis.com/mediapipe-models/pose_landmarker/pose_landmarker_lite/float16/1/pose_landmarker_lite.task',
);

/** The user's body, as a camera sees it. */
export class Camera {
  readonly video = Object.assign(document.createElement('video'), {
    muted: true,
    playsInline: true,
  });
  readonly seesSomeone = signal(false);
  private readonly thread = new Thread<Tracking>(
    new Worker(new URL('./tracker.worker.ts', import.meta.url), { type: 'module' }),
  );

  /** It lasts until `life` aborts. */
  constructor(private readonly life: AbortSignal) {
    life.addEventListener('abort', () => this.close());
  }

  async open(model: Source): Promise<void> {
    this.video.srcObject = await navigator.mediaDevices
      .getUserMedia({ video: { width: 640, height: 480, facingMode: 'user' } })
      .catch(explaining('camera'));
    if (this.life.aborted) return this.close();
    await this.video.play();
    const file = await blobOf(model, this.life);
    await this.thread.call((tracking) => tracking.open(file));
  }

  /** One picture at a time, so a slow detector skips pictures and never falls behind. Ends by rejecting. */
  async follow(onSight: (sight: Tracked) => void): Promise<never> {
    const [track] = (this.video.srcObject as MediaStream).getVideoTracks();
    for (;;) {
      await new Promise((resolve, reject) => {
        const onEnd = (): void =>
          reject(
            new Error('The camera was disconnected; plug it in or turn it off, and talk again.'),
          );
        track.onended = onEnd;
        if (track.readyState === 'ended') onEnd();
        else this.video.requestVideoFrameCallback(resolve);
      });
      const picture = await createImageBitmap(this.video);
      const sight = await this.thread.call((tracking) =>
        tracking.track(transfer(picture, [picture]), performance.now()),
      );
      this.seesSomeone.value = sight.motion.valid?.[0] === 1;
      onSight(sight);
    }
  }

  private close(): void {
    this.thread.close();
    for (const track of (this.video.srcObject as MediaStream | null)?.getTracks() ?? [])
      track.stop();
    this.video.srcObject = null;
  }
}
