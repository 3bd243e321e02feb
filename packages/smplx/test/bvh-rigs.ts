// BVH files as other programs make and play them, by way of three.js alone.
import { JOINT, JOINT_NAMES, PARENTS, REST_JOINTS } from '@dyad/smplx';
import { AnimationMixer, Euler, LoopOnce, Quaternion, Vector3 } from 'three';
import { BVHLoader } from 'three/examples/jsm/loaders/BVHLoader.js';

/** Looks up a bone's world position in a frame, as three.js plays the file. */
export function playInThree(text: string) {
  const { skeleton, clip } = new BVHLoader().parse(text);
  const mixer = new AnimationMixer(skeleton.bones[0]);
  // Its own binding of tracks to bones takes the dot in a name for a path.
  clip.tracks.forEach((track, i) => {
    const bone = skeleton.bones.filter(({ name }) => name !== 'ENDSITE')[i >> 1];
    track.name = `${bone.uuid}.${i % 2 ? 'quaternion' : 'position'}`;
  });
  const action = mixer.clipAction(clip).setLoop(LoopOnce, 1);
  action.clampWhenFinished = true;
  return (frame: number, name: string) => {
    action.reset().play();
    mixer.setTime(clip.tracks[0].times[frame]);
    return skeleton.getBoneByName(name).getWorldPosition(new Vector3()).toArray();
  };
}

const MIXAMO = { pelvis: 'Hips', spine1: 'Spine', spine2: 'Spine1', spine3: 'Spine2' };
const LIMBS = { hip: 'UpLeg', knee: 'Leg', ankle: 'Foot', foot: 'ToeBase', collar: 'Shoulder' };
Object.assign(MIXAMO, { neck: 'Neck', head: 'Head' });
Object.assign(LIMBS, { shoulder: 'Arm', elbow: 'ForeArm', wrist: 'Hand' });
for (const [part, name] of Object.entries(LIMBS)) {
  MIXAMO[`left_${part}`] = `Left${name}`;
  MIXAMO[`right_${part}`] = `Right${name}`;
}

export const aboutX = (degrees: number) =>
  new Quaternion().setFromAxisAngle(new Vector3(1, 0, 0), (degrees * Math.PI) / 180);

/**
 * A motion's 22 body joints as a BVH file.
 *
 * `world` turns the room and `zero` the zero pose. With `alongBones`, every bone lies along its
 * joint's X. `positions` gives every joint six channels, which `replace` its offset or `add` to it.
 */
export function foreignBvh(
  motion,
  {
    unit = 100,
    world = new Quaternion(),
    zero = world,
    alongBones = false,
    positions = undefined,
    orderOf = (joint) => ['ZXY', 'XYZ', 'ZYX', 'YXZ', 'YZX', 'XZY'][joint % 6],
    nameOf = (joint) => MIXAMO[JOINT_NAMES[joint]],
  } = {},
) {
  const body = [...Array(22).keys()];
  const childrenOf = (joint) => body.filter((child) => PARENTS[child] === joint);
  const bone = (joint) =>
    new Vector3(...REST_JOINTS[joint]).sub(new Vector3(...REST_JOINTS[PARENTS[joint]]));
  const axes = body.map((joint) => {
    if (!alongBones) return zero.clone().invert();
    const end = joint === 0 ? JOINT.spine1 : (childrenOf(joint)[0] ?? joint);
    return new Quaternion().setFromUnitVectors(new Vector3(1, 0, 0), bone(end).normalize());
  });
  const offsetOf = (joint) =>
    joint === 0
      ? [0, 0, 0]
      : bone(joint)
          .applyQuaternion(axes[PARENTS[joint]].clone().invert())
          .multiplyScalar(unit)
          .toArray();

  const order = [];
  const describe = (joint) => {
    order.push(joint);
    const channels = [...orderOf(joint)].map((axis) => `${axis}rotation`);
    if (joint === 0 || positions) channels.unshift('Xposition', 'Yposition', 'Zposition');
    return [
      `${joint ? 'JOINT' : 'ROOT'} ${nameOf(joint)}\n{`,
      `OFFSET ${offsetOf(joint).join(' ')}`,
      `CHANNELS ${channels.length} ${channels.join(' ')}`,
      ...childrenOf(joint).map(describe),
      '}',
    ].join('\n');
  };
  const hierarchy = describe(0);

  const row = (frame) =>
    order.flatMap((joint) => {
      const local = new Quaternion()
        .fromArray(motion.rotations, (frame * 55 + joint) * 4)
        .premultiply(joint ? axes[PARENTS[joint]].clone().invert() : world)
        .multiply(axes[joint]);
      const euler = new Euler().setFromQuaternion(local, orderOf(joint));
      const angles = [...orderOf(joint)].map((axis) => (euler[axis.toLowerCase()] * 180) / Math.PI);
      if (joint > 0)
        return [...({ replace: offsetOf(joint), add: [0, 0, 0] }[positions] ?? []), ...angles];
      const place = new Vector3().fromArray(motion.pelvis, frame * 3).applyQuaternion(world);
      return [...place.multiplyScalar(unit).toArray(), ...angles];
    });
  const rows = Array.from({ length: motion.frames }, (_, frame) => row(frame).join(' '));
  const timing = `Frames: ${motion.frames}\nFrame Time: ${(1 / motion.fps).toFixed(6)}`;
  return `HIERARCHY\n${hierarchy}\nMOTION\n${timing}\n${rows.join('\n')}\n`;
}
