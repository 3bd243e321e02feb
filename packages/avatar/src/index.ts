export { Blinker } from './blink.js';
export { FACE_FPS, FACE_SHAPES, FaceStream, followFaces } from './face.js';
export type { Faces, FaceShape } from './face.js';
export { matchMorphTargets } from './morphs.js';
export { MouthFollower, type Mouth } from './mouth.js';
export { posePerson, poseScene, type Pose } from './pose.js';
export { buildPerson, buildScene, type Scene } from './scene.js';
export { MAX_AVATAR_SPLATS, splatAvatar, type SplatAvatarOptions } from './splats/avatar.js';
export type { Performer, Staging } from './stage.js';
