export { boundsOf, frameSphere, type Sphere } from './bounds.js';
export { checkCamera, eyeOf, lookAt, type Camera, type Vector, type Viewpoint } from './camera.js';
export { harmonicBasis } from './cpu/harmonics.js';
export { renderOnCpu } from './cpu/render.js';
export type { Axes } from './files/axes.js';
export type { SplatFormat } from './files/format.js';
export { writePly } from './files/ply/write.js';
export { readSplats, type LoadedSplats, type ReadOptions } from './files/read.js';
export type { Progress, SplatSource } from './files/source.js';
export type { GpuCloud } from './gpu/cloud.js';
export type { Targets } from './gpu/presenter.js';
export type { Stage } from './gpu/queue.js';
export {
  SplatRenderer,
  type FrameReport,
  type GpuScene,
  type RendererOptions,
} from './gpu/renderer.js';
export { Painter } from './painter.js';
export { toBytes, type Filtering, type Instance, type Picture } from './scene.js';
export {
  checkSplats,
  createSplats,
  SH_CONSTANT,
  type Morphs,
  type Skin,
  type Splats,
} from './splats.js';
