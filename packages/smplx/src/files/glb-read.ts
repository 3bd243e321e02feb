import { type Animation, type Document, Logger, WebIO } from '@gltf-transform/core';
import { legLength } from '../bones.js';
import { JOINT, JOINT_COUNT, JOINT_NAMES, PARENTS } from '../joints.js';
import { checkMotion, createMotion, type Motion, POSE_SIZE } from '../motion.js';
import { REST_JOINTS } from '../rest-joints.js';
import { retarget, type RetargetOptions } from '../retarget/retarget.js';
import { positionOf, restPose, type RigClip, toWorld } from '../retarget/rig.js';
import { FACE_ACCESSOR, VALID_ACCESSOR } from './glb-write.js';
import { gltfClip } from './gltf-clip.js';

export interface GlbOptions extends RetargetOptions {
  /** The name of the animation to read, when the file holds several. */
  animation?: string;
}

/** Reads the animation of one humanoid in a binary glTF file, retargeted to our skeleton. */
export async function readGlbMotion(bytes: Uint8Array, options: GlbOptions = {}): Promise<Motion> {
  const document = await readDocument(bytes);
  const clip = gltfClip(document, chooseAnimation(document, options.animation));
  const motion = copyFromOurRig(clip) ?? retarget(clip, options);

  const accessors = document.getRoot().listAccessors();
  const [face, valid] = [FACE_ACCESSOR, VALID_ACCESSOR].map((name) =>
    accessors.find((accessor) => accessor.getName() === name)?.getArray(),
  );
  if (face)
    motion.face = {
      width: Math.round(face.length / motion.frames),
      values: new Float32Array(face),
    };
  if (valid) motion.valid = new Uint8Array(valid);
  checkMotion(motion);
  return motion;
}

async function readDocument(bytes: Uint8Array): Promise<Document> {
  const damaged = (cause: unknown): never => {
    throw new Error(
      'This is not a self-contained .glb file, or it is cut short; export it again as binary glTF 2.0.',
      { cause },
    );
  };
  // The parser needs an aligned start, and would read on past the end of a view.
  const whole = bytes.byteLength === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
  const io = new WebIO().setLogger(new Logger(Logger.Verbosity.SILENT));
  const file = await io.binaryToJSON(whole).catch(damaged);
  if (new DataView(whole.buffer).getUint32(8, true) > whole.length) damaged(undefined);

  const { extensionsRequired = [] } = file.json;
  const packing = extensionsRequired.find((name) => name.endsWith('_compression'));
  if (packing)
    throw new Error(`The file is packed with ${packing}; export it without compression.`);
  // The other extensions that a file may require describe how its meshes look.
  file.json.extensionsRequired = [];
  return io.readJSON(file).catch(damaged);
}

function chooseAnimation(document: Document, name: string | undefined): Animation {
  const all = document.getRoot().listAnimations();
  if (all.length === 0) throw new Error('The file holds no animation; export it with one.');
  const chosen = all.filter((animation) => name === undefined || animation.getName() === name);
  if (chosen.length === 1) return chosen[0];
  const names = all.map((animation) => JSON.stringify(animation.getName())).join(', ');
  throw new Error(
    name === undefined
      ? `The file holds ${all.length} animations (${names}); export only the one to read.`
      : `No single animation is called ${JSON.stringify(name)}; the file holds ${names}.`,
  );
}

/** Undoes `addMotion` exactly, when the clip is on one rig of the kind that it animates. */
function copyFromOurRig(clip: RigClip): Motion | undefined {
  const { nodes } = clip;
  const names = nodes.map((node) => node.name);
  const sources = JOINT_NAMES.map((name) => names.indexOf(name));
  if (sources.some((node) => node < 0 || names.lastIndexOf(names[node]) !== node)) return undefined;
  const local = restPose(nodes);
  const rest = toWorld(nodes, local);
  const isOurs = sources.every(
    (node, joint) =>
      (joint === 0 || nodes[node].parent === sources[PARENTS[joint]]) &&
      Math.abs(rest.rotations[node * 4 + 3]) > 1 - 1e-9,
  );
  const legs = legLength((joint) => positionOf(rest, sources[joint]));
  const isOnFloor = Math.abs(positionOf(rest, sources[JOINT.left_foot])[1]) < 0.1 * legs;
  if (!isOurs || !isOnFloor) return undefined;

  const scale = legLength((joint) => REST_JOINTS[joint]) / legs;
  const origin = positionOf(rest, sources[0]);
  const motion = createMotion(clip.frames, clip.fps);
  // Whatever the pelvis hangs from may move too, so the pelvis alone is taken in the world.
  const upToPelvis = nodes.slice(0, sources[0] + 1);
  const world = restPose(nodes);
  for (let frame = 0; frame < clip.frames; frame++) {
    clip.sample(frame, local);
    toWorld(upToPelvis, local, world);
    for (let joint = 0; joint < JOINT_COUNT; joint++) {
      const { rotations } = joint === 0 ? world : local;
      for (let c = 0; c < 4; c++) {
        motion.rotations[frame * POSE_SIZE + joint * 4 + c] = rotations[sources[joint] * 4 + c];
      }
    }
    for (let c = 0; c < 3; c++) {
      motion.pelvis[frame * 3 + c] += scale * (world.translations[sources[0] * 3 + c] - origin[c]);
    }
  }
  return motion;
}
