import { createDevice, type DeviceInfo, type DeviceKind } from '@dyad/core-tensor';
import { FRAME_SAMPLES } from '@dyad/speech';
import { DyaPlex } from '../model.js';
import { MotionStream } from '../stream.js';

/** Half of a step. The GPU also has the avatar to draw. */
const COMFORTABLE_MILLISECONDS = 40;

/**
 * Loads a model for live use. A small model is thousands of tiny dispatches a step, which a weak GPU
 * runs more slowly than WASM does, so `auto` times a GPU before it trusts it.
 */
export async function openModel(
  file: ArrayBuffer | Uint8Array,
  kind: DeviceKind = 'auto',
  create = createDevice,
): Promise<{ model: DyaPlex; device: DeviceInfo }> {
  const model = DyaPlex.load(await create({ kind }), file, { precision: 'auto' });
  const first = { model, device: model.device.info };
  if (kind !== 'auto' || model.device.kind === 'wasm') return first;
  const onGpu = await timeStep(model);
  if (onGpu < COMFORTABLE_MILLISECONDS) return first;

  const rival = DyaPlex.load(await create({ kind: 'wasm' }), file, { precision: 'auto' });
  const onWasm = await timeStep(rival);
  (onWasm < onGpu ? model : rival).device.dispose();
  if (onWasm >= onGpu) return first;
  const reason = `A step took ${onGpu.toFixed(0)} ms on WebGPU and ${onWasm.toFixed(0)} ms on WASM.`;
  return { model: rival, device: { ...rival.device.info, reason } };
}

/** The quickest of a few, since the first also compiles the kernels. */
async function timeStep(model: DyaPlex): Promise<number> {
  const stream = new MotionStream(model, { mode: 'agent' });
  const silence = new Float32Array(FRAME_SAMPLES);
  let quickest = Infinity;
  for (let step = 0; step < 3; step++) {
    const began = performance.now();
    await stream.step({ a: silence, b: silence });
    quickest = Math.min(quickest, performance.now() - began);
  }
  stream.dispose();
  return quickest;
}
