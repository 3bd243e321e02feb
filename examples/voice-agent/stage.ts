// An ordinary three.js scene: two lights, a camera and one avatar.
import type { LivePose } from '@dyad/dyaplex/live';
import { VRMUtils } from '@pixiv/three-vrm';
import * as THREE from 'three';
import { loadAvatar, type Avatar } from './avatar.js';

export class Stage {
  private readonly scene = new THREE.Scene();
  private readonly camera = new THREE.PerspectiveCamera(24);
  private avatar?: Avatar;

  /** Draws on the page's canvas, and asks `sample` for the pose of each frame. */
  constructor(sample: () => LivePose) {
    const { scene, camera } = this;
    const canvas = document.querySelector('canvas') as HTMLCanvasElement;
    const renderer = new THREE.WebGLRenderer({ canvas, alpha: true, antialias: true });
    const sun = new THREE.DirectionalLight('white', 1.8);
    sun.position.set(-1, 1.5, 2);
    scene.add(sun, new THREE.HemisphereLight('white', '#8a7f78', 1.6));

    new ResizeObserver(() => {
      renderer.setDrawingBufferSize(canvas.clientWidth, canvas.clientHeight, devicePixelRatio);
      camera.aspect = canvas.clientWidth / canvas.clientHeight;
      camera.updateProjectionMatrix();
    }).observe(canvas);

    const timer = new THREE.Timer();
    renderer.setAnimationLoop(() => {
      // After a pause, a whole step of time would fling a VRM's hair about.
      this.avatar?.pose(sample(), Math.min(timer.update().getDelta(), 0.1));
      renderer.render(scene, camera);
    });
  }

  /** Replaces the avatar, and frames it from the thighs up. */
  async load(source: URL | File): Promise<void> {
    const file = source instanceof URL ? await fetch(source) : source;
    const avatar = await loadAvatar(await file.arrayBuffer());
    if (this.avatar) VRMUtils.deepDispose(this.avatar.object.removeFromParent());
    this.avatar = avatar;
    this.scene.add(avatar.object);
    this.camera.position.set(0, 0.9, 1.9).multiplyScalar(avatar.eyeHeight);
    this.camera.lookAt(0, 0.77 * avatar.eyeHeight, 0);
  }
}
