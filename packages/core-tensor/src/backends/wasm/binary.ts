// One binary serves every engine: `tools/compile.js` leaves it so that a few bytes can be swapped.

/** The import of the memory, whose limits take five bytes. Only shared memory must have a maximum. */
const MEMORY = '\x06memory\x02';
const LIMITS = { shared: '\x03\x01\x80\x80\x04', own: '\x00\x81\x80\x80\x00' };

/** The two halves of each `mad`, padded with `nop`s, and relaxed SIMD's instruction for both. */
const MULTIPLY = '\xfd\xe6\x01\x01\x01\x01';
const ADD = '\xfd\xe4\x01\x01\x01\x01';
const NOTHING = '\x01\x01\x01\x01\x01\x01';
const MULTIPLY_ADD = '\xfd\x85\x02\x01\x01\x01';

function toBytes(text: string): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** A module for this kind of memory, with fused multiply-adds if the engine has them. */
export function binaryFor(base64: string, shared: boolean): Uint8Array<ArrayBuffer> {
  const text = atob(base64);
  const at = text.indexOf(MEMORY) + MEMORY.length;
  const limits = shared ? LIMITS.shared : LIMITS.own;
  const plain = text.slice(0, at) + limits + text.slice(at + limits.length);
  const fused = toBytes(plain.replaceAll(MULTIPLY, NOTHING).replaceAll(ADD, MULTIPLY_ADD));
  return WebAssembly.validate(fused) ? fused : toBytes(plain);
}
