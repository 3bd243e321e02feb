// What ONNX Runtime Web needs, beyond its documented calls, to run at its best on Dawn in Node.
import type { InferenceSession, Tensor } from 'onnxruntime-web/webgpu';

/** It uploads from its shared memory, which browsers allow and Dawn's binding does not. */
export function allowSharedUploads(): void {
  const { writeBuffer } = GPUQueue.prototype;
  GPUQueue.prototype.writeBuffer = function (buffer, offset, data, ...range) {
    const isShared = data instanceof Uint8Array && data.buffer instanceof SharedArrayBuffer;
    return writeBuffer.call(this, buffer, offset, isShared ? data.slice() : data, ...range);
  };
}

/**
 * It drops its handle to a caller's buffer after a run, though a captured graph stays bound to it,
 * and the second run then throws. Under a symbol it notes [handle, uses] on each buffer, with NaN
 * uses for its own, such as `ownBuffer`, which it never drops. This makes it note all that way.
 */
export function keepBuffersRegistered(ownBuffer: GPUBuffer): void {
  const [registration] = Object.getOwnPropertySymbols(ownBuffer);
  Object.defineProperty(GPUBuffer.prototype, registration, {
    set([handle]: number[]) {
      Object.defineProperty(this, registration, { value: [handle, NaN], writable: true });
    },
  });
}

/** Runs a captured graph again. `session.run` would wrap its hundreds of bound inputs anew. */
export function replay(session: InferenceSession, fetches: Record<string, Tensor>): Promise<void> {
  return Reflect.get(session, 'handler').run({}, fetches, {});
}
