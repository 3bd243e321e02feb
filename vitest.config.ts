import { availableParallelism } from 'node:os';
import { defaultServerConditions } from 'vite';
import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';
import { facilitiesWith, lavapipe, ownAdapter, swiftShader } from './testing/facilities.js';
import type { Adapter } from './testing/facilities.js';
import { SPLAT_KERNEL_TESTS, TENSOR_KERNEL_TESTS } from './testing/kernel-tests.js';
import { TallyReporter } from './testing/tally-reporter.js';

const EVERY_TEST = ['{packages/*,bench,examples,recipes,testing}/test/**/*.test.ts'];

function project(adapter: Adapter, include: string[], skipNothing: boolean) {
  return {
    ssr: { resolve: { conditions: ['@dyad/source', ...defaultServerConditions] } },
    test: {
      name: adapter.name,
      include,
      env: adapter.env,
      provide: { facilities: facilitiesWith(adapter), skipNothing },
      testTimeout: 180_000,
      hookTimeout: 180_000,
    },
  } satisfies TestProjectInlineConfiguration;
}

export default defineConfig(({ mode }) => {
  const isAll = mode === 'all';
  const own = ownAdapter();
  const usual = own.works ? own : swiftShader();
  const others = isAll ? [...(own.works ? [swiftShader()] : []), lavapipe()] : [];
  return {
    test: {
      projects: [
        project(usual, EVERY_TEST, isAll),
        ...others.map((adapter) =>
          project(adapter, [...TENSOR_KERNEL_TESTS, ...SPLAT_KERNEL_TESTS], isAll),
        ),
      ],
      // The default leaves one core idle, which on a machine of two is half.
      maxWorkers: Math.max(2, availableParallelism() - 1),
      reporters: ['default', new TallyReporter()],
    },
  };
});
