// A rigged .glb on the page's canvas. The voice-agent example's stage also takes a VRM.
import type { LivePose } from '@dyad/dyaplex/live';
import { createMotion, Puppet } from '@dyad/smplx';
import * as THREE from 'three';
import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';

/** Draws the person in whatever pose `sample` gives, and not at all while it gives none. */
export async function show(url: URL, sample: () => LivePose | undefined): Promise<void> {
  const file = await (await fetch(url)).arrayBuffer();
  const puppet = new Puppet(file);
  const gltf = await new GLTFLoader().setMeshoptDecoder(MeshoptDecoder).parseAsync(file, '');
  const nodes: THREE.Object3D[] = await gltf.parser.getDependencies('node');
  // Bounds are those of the resting body, which a raised arm leaves.
  gltf.scene.traverse((part) => (part.frustumCulled = false));

  const sun = new THREE.DirectionalLight('white', 1.8);
  sun.position.set(-1, 1.5, 2);
  const sky = new THREE.HemisphereLight('white', '#8a7f78', 1.6);
  const scene = new THREE.Scene().add(gltf.scene, sun, sky);
  const camera = new THREE.PerspectiveCamera(24);
  const eyeHeight = puppet.solve(createMotion(1, 1), 0).eyes[1];
  camera.position.set(0, 0.9, 1.9).multiplyScalar(eyeHeight);
  camera.lookAt(0, 0.77 * eyeHeight, 0);

  const canvas = document.querySelector('canvas') as HTMLCanvasElement;
  const renderer = new THREE.WebGLRenderer({ canvas, alpha: true, antialias: true });
  new ResizeObserver(() => {
    renderer.setDrawingBufferSize(canvas.clientWidth, canvas.clientHeight, devicePixelRatio);
    camera.aspect = canvas.clientWidth / canvas.clientHeight;
    camera.updateProjectionMatrix();
  }).observe(canvas);

  renderer.setAnimationLoop(() => {
    const pose = sample();
    if (!pose) return;
    const { rotations, hips, morphs } = puppet.pose(pose.motion, 0, pose.face);
    for (const { name, node } of puppet.bones) nodes[node].quaternion.fromArray(rotations[name]);
    nodes[puppet.bones[0].node].position.fromArray(hips);
    for (const { node, target, weight } of morphs)
      nodes[node].traverse((part) =>
        (part as THREE.Mesh).morphTargetInfluences?.splice(target, 1, weight),
      );
    renderer.render(scene, camera);
  });
}
