import { availableParallelism } from 'node:os';
import { defaultServerConditions } from 'vite';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { facilitiesWith, lavapipe, ownAdapter, swiftShader } from './testing/facilities.js';
import type { Adapter } from './testing/facilities.js';
import { SPLAT_KERNEL_TESTS, TENSOR_KERNEL_TESTS } from './testing/kernel-tests.js';
import { TallyReporter } from './testing/tally-reporter.js';

const EVERY_TEST = ['{packages/*,bench,examples,recipes,testing}/test/**/*.test.ts'];
const MODEL_TESTS = ['packages/{speech,rvq-vae,dyaplex,flow-dit}/test/**/*.test.ts'];
const KERNEL_TESTS = [...TENSOR_KERNEL_TESTS, ...SPLAT_KERNEL_TESTS];

/** The files that take a minute or more. One that started last would leave the other cores idle. */
const LONG_TESTS = [
  'testing/test/git-install.test.ts',
  'packages/core-tensor/test/ops.test.ts',
  'recipes/test/flow-starter.test.ts',
  'testing/test/tarballs.test.ts',
  'packages/flow-dit/test/arrangements.test.ts',
  'packages/flow-dit/test/controls.test.ts',
];

/** Vitest takes one project after another, and on a clean checkout judges a file by its size. */
class LongFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const usual = await super.sort(files);
    const long = LONG_TESTS.flatMap((path) => usual.filter((file) => file.moduleId.endsWith(path)));
    return [...new Set([...long, ...usual])];
  }
}

interface Share {
  adapter: Adapter;
  include: string[];
  exclude?: string[];
}

/** Which tests run on which adapter. With `isAll`, the kernels' run on each, and fail on one that is missing. */
function shareOut(isAll: boolean): Share[] {
  const kernels = isAll ? KERNEL_TESTS : [];
  const own = ownAdapter();
  if (own.works) {
    const software = isAll ? [swiftShader(), lavapipe()] : [];
    return [
      { adapter: own, include: EVERY_TEST },
      ...software.map((adapter) => ({ adapter, include: kernels })),
    ];
  }
  // Lavapipe is three times as quick, but has Dawn write warnings that the command's tests would see.
  const quicker = lavapipe();
  const models = quicker.works ? MODEL_TESTS : [];
  return [
    { adapter: swiftShader(), include: EVERY_TEST, exclude: models },
    { adapter: quicker, include: [...models, ...kernels] },
  ];
}

export default defineConfig(({ mode }) => ({
  test: {
    projects: shareOut(mode === 'all').map(({ adapter, ...files }) => ({
      ssr: { resolve: { conditions: ['@dyad/source', ...defaultServerConditions] } },
      test: {
        ...files,
        name: adapter.name,
        // The test files already fill the cores. Tests of threads ask for them.
        env: { ...adapter.env, DYAD_THREADS: '1' },
        provide: {
          adapter: adapter.name,
          facilities: facilitiesWith(adapter),
          skipNothing: mode === 'all',
        },
        testTimeout: 180_000,
        hookTimeout: 180_000,
      },
    })),
    // The default leaves one core idle, which on a machine of two is half.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    sequence: { sequencer: LongFirst },
    reporters: ['default', new TallyReporter()],
  },
}));
