export { decodeMotion, encodeFeatures, encodeMotion } from './clips.js';
export { Codec } from './codec.js';
export {
  bandStarts,
  CODEC_PRESETS,
  codecSchema,
  codeParts,
  featureWidth,
  parseConfig,
  type CodecConfig,
  type Part,
} from './config.js';
export {
  CODEC_FPS,
  FeatureReader,
  FeatureWriter,
  FRAMES_PER_STEP,
  type Features,
} from './features.js';
export type { History } from './network.js';
export { expectSameCodec, trainCodec, type StoredFeatures } from './train.js';
