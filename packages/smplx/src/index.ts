export {
  BODY_JOINT_COUNT,
  JOINT,
  JOINT_COUNT,
  JOINT_NAMES,
  OPPOSITE_JOINTS,
  PARENTS,
} from './joints.js';
export type { JointName, RestJoints } from './joints.js';
export {
  angularVelocity,
  createWorldPose,
  forwardKinematics,
  jointPositions,
  worldPose,
} from './kinematics.js';
export type { JointPositions, WorldPose } from './kinematics.js';
export { checkMotion, createMotion, POSE_SIZE, sliceMotion } from './motion.js';
export type { Motion } from './motion.js';
export { REST_JOINTS } from './rest-joints.js';
export * from './rotations.js';
export { mirrorMotion } from './mirror.js';
export { resampleMotion } from './resample.js';
export { savitzkyGolay, smoothMotion } from './smooth.js';
export type { Smoothing } from './smooth.js';
export { retarget, type RetargetOptions } from './retarget/retarget.js';
export { placeJoints } from './retarget/names.js';
export { isMapFor, type JointMap, parseJointMap } from './retarget/joint-map.js';
export type { RigClip, RigNode, RigPose } from './retarget/rig.js';
export { readBvh, type BvhOptions } from './files/bvh-read.js';
export { writeBvh } from './files/bvh-write.js';
export type { NumberArray } from './files/npy.js';
export { NpzArchive, packNpz } from './files/npz-archive.js';
export { NPZ_LAYOUTS, npzFrameRate, type NpzLayout } from './files/npz-layouts.js';
export { npzLayout, readNpz, type NpzOptions } from './files/npz-read.js';
export { writeNpz, type NpzWriteOptions } from './files/npz-write.js';
export { placeLike, toOwnFrame } from './own-frame.js';
export { loopMotion } from './loop.js';
export { plantFeet, standInPlace, standOnFeet } from './legs.js';
export { expectPartnerLength, fitMotion, pasteMotion } from './splice.js';
export { handsOf, type HandResult, type Landmark, type Landmarks } from './camera/landmarks.js';
export {
  LandmarkTracker,
  motionFromLandmarks,
  type Tracked,
  type TrackerOptions,
} from './camera/tracker.js';
export { poseBody, shapeBody, type Body, type PosedBody } from './model/body.js';
export { bodyLandmarks, type LandmarkOptions, type BodyLandmarks } from './model/landmarks.js';
export type { BodyModel, BodyModelKind } from './model/model.js';
export { motionParameters, restJointsOf } from './model/motion.js';
export { fullPose, type BodyParameters } from './model/parameters.js';
export { readBodyModel, type BodyModelOptions } from './model/read.js';
export { turnParameters } from './model/turn.js';
export { FACE_SHAPES, matchMorphTargets, targetWeight } from './avatar/face-targets.js';
export type { FaceShape, FaceTarget } from './avatar/face-targets.js';
export { describeAvatar, type AvatarFacts } from './avatar/facts.js';
export { Puppet } from './avatar/puppet.js';
export type {
  PuppetBone,
  PuppetFrame,
  PuppetOptions,
  PuppetPose,
  VrmPose,
} from './avatar/puppet.js';
