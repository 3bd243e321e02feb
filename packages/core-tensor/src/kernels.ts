// What is needed to add an operation, or to launch shaders on a GPUDevice of one's own.
export type { Call, Routine, Shader } from './backends/backend.js';
export { isSoftware } from './backends/webgpu/adapter.js';
export * from './backends/webgpu/flags.js';
export { Pipelines, SLOT_BYTES, writeParams, type Step } from './backends/webgpu/pipelines.js';
export { dispatch, emptyLike, kernel, operation, threads, viewOf } from './operation.js';
export { expectIntegers, expectType, mismatch } from './operation.js';
export { sameShape } from './shape.js';
export type { Tensor } from './tensor.js';
