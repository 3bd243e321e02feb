export { directionFrom } from './adapter-codes.js';
export { prepareAdapterExamples, trainAdapter, type AdapterExample } from './adapter-training.js';
export { Adapter, adapterSchema, type AdapterConfig, type Codes } from './adapter.js';
export { animateFlow, streamFlow, type FlowModels, type FlowOptions } from './animate.js';
export { BODY_PARTS, BODY_WIDTH, bodyTrack, type BodyPart } from './body.js';
export { flowSchema, type Condition, type FlowConfig, type Sampling } from './config.js';
export { batchDrawer, type StoredExample } from './crops.js';
export type { Direction } from './direction.js';
export { armDynamism, dynamism, headAngles } from './dynamism.js';
export {
  curveNames,
  encodeFlowExamples,
  gestureExample,
  prepareFlowExamples,
  type FlowExample,
  type Performer,
} from './examples.js';
export { flowLoss, sampleWindow, type Crop } from './flow.js';
export { posedParts, type Gesture } from './gestures.js';
export { hearsSpeech } from './hearing.js';
export { FlowModel, type Context, type RecordedForward } from './model.js';
export { EMOTION_BUCKETS, FLOW_PRESETS, usualConditions, type Sizes } from './presets.js';
export type { Curve, Track, Tracks } from './tracks.js';
export { trainFlow, type FlowCorpus, type FlowTrainingOptions } from './train.js';
export { findGesture, GESTURE_NAMES, namedGesture, type GestureName } from './vocabulary.js';
