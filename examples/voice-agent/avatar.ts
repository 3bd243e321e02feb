// A rigged .glb or .vrm file as a three.js object that can take a pose.
import type { LivePose } from '@dyad/dyaplex/live';
import { createMotion, Puppet } from '@dyad/smplx';
import { VRMLoaderPlugin, VRMUtils, type VRM } from '@pixiv/three-vrm';
import type { Mesh, Object3D } from 'three';
import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';

export interface Avatar {
  object: Object3D;
  /** In the file's own unit. */
  eyeHeight: number;
  pose(pose: LivePose, elapsedSeconds: number): void;
}

const loader = new GLTFLoader()
  .setMeshoptDecoder(MeshoptDecoder)
  .register((parser) => new VRMLoaderPlugin(parser));

export async function loadAvatar(file: ArrayBuffer): Promise<Avatar> {
  const puppet = new Puppet(file);
  const { scene, parser, userData } = await loader.parseAsync(file, '');
  // Bounds are those of the resting body, which a raised arm leaves.
  scene.traverse((part) => (part.frustumCulled = false));
  return {
    object: scene,
    eyeHeight: puppet.solve(createMotion(1, 1), 0).eyes[1],
    pose: userData.vrm
      ? vrmPoser(puppet, userData.vrm)
      : gltfPoser(puppet, await parser.getDependencies('node')),
  };
}

function gltfPoser(puppet: Puppet, nodes: Object3D[]): Avatar['pose'] {
  return ({ motion, face }) => {
    const { rotations, hips, morphs } = puppet.pose(motion, 0, face);
    for (const { name, node } of puppet.bones) nodes[node].quaternion.fromArray(rotations[name]);
    nodes[puppet.bones[0].node].position.fromArray(hips);
    for (const { node, target, weight } of morphs)
      nodes[node].traverse((part) =>
        (part as Mesh).morphTargetInfluences?.splice(target, 1, weight),
      );
  };
}

function vrmPoser(puppet: Puppet, vrm: VRM): Avatar['pose'] {
  VRMUtils.rotateVRM0(vrm);
  return ({ motion, face }, elapsedSeconds) => {
    const { bones, expressions } = puppet.vrmPose(motion, 0, face);
    vrm.humanoid.setNormalizedPose(bones);
    for (const [name, weight] of Object.entries(expressions))
      vrm.expressionManager?.setValue(name, weight);
    vrm.update(elapsedSeconds);
  };
}
