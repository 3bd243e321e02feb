// The tests of the kernels themselves, which run on every adapter that there is, and in the pack for
// GPU machines. They read no file, so that they can be bundled.

const inPackage = (name: string, files: string[]): string[] =>
  files.map((file) => `packages/${name}/test/${file}.test.ts`);

export const TENSOR_KERNEL_TESTS = inPackage('core-tensor', [
  'ops',
  'decoding',
  'projection',
  'project-cache',
  'precision',
  'errors',
]);
export const SPLAT_KERNEL_TESTS = inPackage('gaussian-splat', ['render', 'renderer', 'gradients']);
