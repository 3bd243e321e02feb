// Stands for `vitest` in the pack: its own runner and matchers, without Vite and the workers.
import { JestAsymmetricMatchers, JestChaiExpect, JestExtend } from '@vitest/expect';
import * as chai from 'chai';
import type { ProvidedContext } from 'vitest';
import type {} from '../../testing/facilities.js';

for (const plugin of [JestExtend, JestChaiExpect, JestAsymmetricMatchers]) chai.use(plugin);

export { afterAll, describe, onTestFinished, test } from '@vitest/runner';
export { expect } from 'chai';

/** A machine with no adapter fails the tests; it does not skip them. */
const PROVIDED: ProvidedContext = {
  adapter: 'own',
  facilities: { webgpu: true, browser: false, ffmpeg: false },
  skipNothing: true,
};
export const inject = (name: keyof ProvidedContext): unknown => PROVIDED[name];
