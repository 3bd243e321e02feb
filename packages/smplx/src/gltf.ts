// An entry of its own, so that a page that only streams motion never bundles glTF-Transform.
export { readGlbMotion } from './files/glb-read.js';
export type { GlbOptions } from './files/glb-read.js';
export { addMotion, addSkeleton, writeGlb } from './files/glb-write.js';
export { type Humanoid, humanoidOf, VRM_BONES } from './files/vrm-humanoid.js';
export { writeVrma } from './files/vrma-write.js';
