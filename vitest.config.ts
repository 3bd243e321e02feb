import { availableParallelism } from 'node:os';
import { defaultServerConditions } from 'vite';
import { defineConfig } from 'vitest/config';
import { TallyReporter } from './testing/tally-reporter.js';

export default defineConfig(({ mode }) => ({
  ssr: { resolve: { conditions: ['@dyad/source', ...defaultServerConditions] } },
  test: {
    include: ['{packages/*,examples,recipes,testing}/test/**/*.test.ts'],
    // The default leaves one core idle, which on a machine of two is half.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    // The test files already fill the cores. Tests of threads ask for them.
    env: { DYAD_THREADS: '1' },
    globalSetup: 'testing/global-setup.ts',
    provide: { skipNothing: mode === 'all' },
    reporters: ['default', new TallyReporter()],
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
}));
