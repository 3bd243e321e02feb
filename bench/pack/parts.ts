import { SPLAT_KERNEL_TESTS, TENSOR_KERNEL_TESTS } from '../../testing/kernel-tests.js';

/**
 * Something that the pack's `run` can do: test files or one script, by their paths in the checkout,
 * or a script that is bundled apart, by its path in the pack's `scripts/`.
 */
export type Part = { about: string } & (
  { tests: string[] } | { script: string } | { apart: string }
);

export const PARTS: Record<string, Part> = {
  'kernel-tests': {
    about: "Every operation's cases, in every variant, and decoding and precision",
    tests: TENSOR_KERNEL_TESTS,
  },
  'splat-tests': {
    about: 'The splat kernels and their gradients, against the plain rasteriser',
    tests: SPLAT_KERNEL_TESTS,
  },
  peers: {
    about: 'Times dyad beside jax-js, TensorFlow.js and ONNX Runtime Web, as `npm run bench` does',
    apart: 'peers/main',
  },
  frame: {
    about: "Times a DyaPlex frame at full context, beside its dispatches' and its bytes' floors",
    script: 'bench/frame.ts',
  },
  splats: {
    about: "Times each stage of the splat renderer's frame",
    script: 'recipes/benchmarks/splats.ts',
  },
};
