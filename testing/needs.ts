import { join } from 'node:path';
import { inject, type TestContext } from 'vitest';
import type { Facility } from './facilities.js';

const REASONS: Record<Facility, string> = {
  webgpu: 'the WebGPU adapter was not found (`npm run test:all` installs software ones)',
  browser: 'Chromium is not on the PATH (`npm run test:all` installs it)',
  ffmpeg: 'ffmpeg is not on the PATH (`npm run test:all` installs it)',
};

/** Skips the test, with the reason, when the machine lacks a facility; fails under `test:all`. */
export function needs(context: TestContext, facility: Facility): void {
  if (inject('facilities')[facility]) return;
  if (inject('skipNothing')) throw new Error(REASONS[facility]);
  context.skip(REASONS[facility]);
}

/** The path of a third-party test file. Skips the test when the folder of them is not named. */
export function testData(context: TestContext, ...path: string[]): string {
  const root = process.env.DYAD_TEST_DATA;
  if (!root) return context.skip('DYAD_TEST_DATA does not name the folder of recorded test files');
  return join(root, ...path);
}
