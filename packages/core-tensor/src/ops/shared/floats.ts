import type { Shader } from '../../backends/backend.js';
import { dispatch, threads } from '../../operation.js';

/** The constant `quads` of `floats.wgsl`, and the floats that it makes a shader take at a time. */
export function floatsFor(...sizes: number[]): { quads: number; width: number } {
  return sizes.every((size) => size % 4 === 0) ? { quads: 1, width: 4 } : { quads: 0, width: 1 };
}

/** Gives a thread to each `Floats` of `size` elements. The shader's `size` counts those. */
export function dispatchElements<Args extends { size: number; quads: number }>(
  shader: Shader<Args>,
  args: NoInfer<Omit<Args, 'quads'>> & { size: number },
): void {
  const { quads, width } = floatsFor(args.size);
  const size = args.size / width;
  dispatch(shader, { ...args, quads, size } as Args, threads(size));
}
