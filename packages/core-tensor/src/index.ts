export { createDevice, type DeviceKind, type DeviceOptions } from './create-device.js';
export type { Counters, Device, DeviceInfo, Limits, Traits } from './device.js';
export { gradients, type NamedTensors } from './gradients.js';
export type { KernelTime } from './profile.js';
export { Random } from './random.js';
export { recomputable } from './recompute.js';
export type { Recording } from './recording.js';
export { expectRoom, formatBytes } from './room.js';
export { scope } from './scope.js';
export type { Shape } from './shape.js';
export { noGradient } from './tape.js';
export { Tensor, type DType, type TensorData } from './tensor.js';

export { elu, gelu, relu, sigmoid, silu, sqrt, tanh } from './ops/activation/activation.js';
export { AdamW, type AdamWOptions } from './ops/adamw/adamw.js';
export { addScaled } from './ops/add-scaled/add-scaled.js';
export { add, div, floorDiv, mod, mul, sub } from './ops/arithmetic/arithmetic.js';
export { attention, type AttentionOptions } from './ops/attention/attention.js';
export { cast } from './ops/cast/cast.js';
export { causalConv1d, type CausalConv1dOptions } from './ops/conv1d/causal.js';
export { ConvHistory, type CausalLayer } from './ops/conv1d/history.js';
export { conv1d, type Conv1dOptions } from './ops/conv1d/conv1d.js';
export { ConvCache, type ConvCacheOptions } from './ops/conv-cache/conv-cache.js';
export { crossEntropy, type CrossEntropyOptions } from './ops/cross-entropy/cross-entropy.js';
export { embedding, scatterAdd } from './ops/embedding/embedding.js';
export { fill } from './ops/fill/fill.js';
export { KvCache, type KvCacheOptions } from './ops/kv-cache/kv-cache.js';
export { layerNorm } from './ops/layer-norm/layer-norm.js';
export {
  broadcastTo,
  clone,
  concat,
  copyInto,
  detach,
  repeat,
  reshape,
  slice,
  transpose,
  upsample,
} from './ops/layout/layout.js';
export { linear, matmul, type Band, type MatmulOptions } from './ops/matmul/matmul.js';
export { nearestCode, residualCodes } from './ops/nearest-code/nearest-code.js';
export { loadMatrix, streamMatrix, type MatrixOptions } from './ops/packed/load.js';
export { PackedMatrix } from './ops/packed/packed.js';
export type { StoredRows } from './ops/packed/rows.js';
export {
  packedBytes,
  PRECISIONS,
  type FloatPrecision,
  type Precision,
} from './ops/packed/precision.js';
export { binaryCrossEntropy, smoothL1, squaredError } from './ops/pointwise-loss/pointwise-loss.js';
export { project, projectGated, projectParts } from './ops/project/project.js';
export type { Norm, PartsOptions, ProjectOptions, Rotation } from './ops/project/project.js';
export type { Placing } from './ops/project/project-cache.js';
export { rmsNorm } from './ops/rms-norm/rms-norm.js';
export { rope, type RopeOptions } from './ops/rope/rope.js';
export { sample, type SampleOptions } from './ops/sample/sample.js';
export type { LossOptions } from './ops/shared/reduce-loss.js';
export { softmax } from './ops/softmax/softmax.js';
export { mean, sum } from './ops/sum/sum.js';
export { swiglu } from './ops/swiglu/swiglu.js';

export { Initializer } from './nn/initializer.js';
export { Conv1d, Embedding, Linear, RMSNorm, type LinearOptions } from './nn/layers.js';
export { buffer, Module, parameter } from './nn/module.js';
export { Projection } from './nn/projection.js';

export { decodeCheckpoint, encodeCheckpoint, type Checkpoint } from './files/checkpoint.js';
export { widenHalves } from './files/decoders.js';
export {
  fromNdarray,
  readTensors,
  toNdarray,
  type HostTensor,
  type HostTensors,
} from './files/host.js';
export {
  decodeSafetensors,
  encodeSafetensors,
  type Safetensors,
  type WriteOptions,
} from './files/safetensors.js';
export { openSafetensors, type SafetensorsFile } from './files/safetensors-file.js';
export type { StoredTensor } from './files/safetensors-header.js';
export type { ByteSource } from './files/source.js';

export { cropDrawer, inPieces, type Piece } from './training/crops.js';
export { rateFactor, SCHEDULES, type Schedule } from './training/schedule.js';
export { readProgress, type LogEntry, type Progress } from './training/state.js';
export { createOptimiser } from './training/step.js';
export type { TrainingOptions, TrainingReport, TrainingTask } from './training/task.js';
export { train } from './training/train.js';
