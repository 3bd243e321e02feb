import { Document, Extension, WebIO, type WriterContext } from '@gltf-transform/core';
import { type quat, vec3 } from 'gl-matrix';
import { JOINT, JOINT_COUNT, PARENTS } from '../joints.js';
import { checkMotion, type Motion, POSE_SIZE } from '../motion.js';
import { inverse } from '../retarget/turns.js';
import { multiplyQuats, slerpQuats } from '../rotations.js';
import { addFaceAndMask, addMotion, addSkeleton } from './glb-write.js';
import { VRM_BONES } from './vrm-humanoid.js';
import { vrmTPose } from './vrm-pose.js';

const EXTENSION = 'VRMC_vrm_animation';
/** VRM has one gaze for both eyes. It takes the left eye's place while the file is built. */
const [GAZE, UNUSED_EYE] = [JOINT.left_eye_smplhf, JOINT.right_eye_smplhf];

/** The motion as a VRM animation (.vrma), which plays on any VRM avatar. */
export async function writeVrma(motion: Motion): Promise<Uint8Array> {
  checkMotion(motion);
  const { rotations, joints } = vrmTPose();
  const document = new Document();
  const nodes = addSkeleton(document, joints);
  document.getRoot().setDefaultScene(document.createScene().addChild(nodes[0]));
  const animation = document.createAnimation('motion');
  addMotion(document, animation, nodes, fromTPose(motion, rotations));
  addFaceAndMask(document, motion);

  const [x, y, z] = vec3.lerp(
    [0, 0, 0],
    nodes[GAZE].getTranslation(),
    nodes[UNUSED_EYE].getTranslation(),
    0.5,
  );
  nodes.forEach((node, joint) => node.setName(VRM_BONES[joint]));
  nodes[GAZE].setName('lookAt').setTranslation([x, y, z]);
  for (const channel of animation.listChannels()) {
    if (channel.getTargetNode() !== nodes[UNUSED_EYE]) continue;
    const sampler = channel.getSampler();
    for (const part of [sampler?.getOutput(), sampler, channel]) part?.dispose();
  }
  nodes[UNUSED_EYE].dispose();

  class VrmAnimation extends Extension {
    static override readonly EXTENSION_NAME = EXTENSION;
    override readonly extensionName = EXTENSION;
    read(): this {
      return this;
    }
    write({ jsonDoc, nodeIndexMap }: WriterContext): this {
      const reference = (joint: number): object => ({ node: nodeIndexMap.get(nodes[joint]) });
      const bones = [...VRM_BONES.entries()].filter(
        ([joint]) => joint !== GAZE && joint !== UNUSED_EYE,
      );
      jsonDoc.json.extensions = {
        [EXTENSION]: {
          specVersion: '1.0',
          humanoid: {
            humanBones: Object.fromEntries(bones.map(([joint, bone]) => [bone, reference(joint)])),
          },
          lookAt: { ...reference(GAZE), offsetFromHeadBone: [x, y, z] },
        },
      };
      return this;
    }
  }
  document.createExtension(VrmAnimation);
  return new WebIO().registerExtensions([VrmAnimation]).writeBinary(document);
}

/** The same movement, counted from the pose with these world rotations in place of our rest pose. */
function fromTPose(motion: Motion, tPose: readonly quat[]): Motion {
  const undo = tPose.map(inverse);
  const rotations = motion.rotations.slice();
  for (let pose = 0; pose < rotations.length; pose += POSE_SIZE) {
    for (let joint = 1; joint < JOINT_COUNT; joint++) {
      const at = pose + joint * 4;
      multiplyQuats(rotations, at, tPose[PARENTS[joint]], 0, rotations, at);
      multiplyQuats(rotations, at, rotations, at, undo[joint], 0);
    }
    const gaze = pose + GAZE * 4;
    slerpQuats(rotations, gaze, rotations, gaze, rotations, pose + UNUSED_EYE * 4, 0.5);
  }
  return { ...motion, rotations };
}
