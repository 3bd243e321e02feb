import { spawnSync } from 'node:child_process';
import type { TestProject } from 'vitest/node';
import which from 'which';
import { findSoftwareDriver } from '../packages/core-tensor/tools/software-adapter.js';
import { findChromium } from './browser.js';

export type Facility = 'webgpu' | 'browser' | 'ffmpeg';

declare module 'vitest' {
  interface ProvidedContext {
    facilities: Record<Facility, boolean>;
    skipNothing: boolean;
  }
}

/** Asks in a child process, because the Vulkan loader reads its list of drivers only once. */
function hasAdapter(env: NodeJS.ProcessEnv): boolean {
  const probe = `
    const gpu = (await import('webgpu')).create([]);
    process.exit((await gpu.requestAdapter()) ? 0 : 1);`;
  return spawnSync(process.execPath, ['--input-type=module', '-e', probe], { env }).status === 0;
}

/** Finds an adapter, and points the test processes at Chromium's software one if it must. */
function enableWebGpu(): boolean {
  if (hasAdapter(process.env)) return true;
  const driver = findSoftwareDriver();
  if (!driver || !hasAdapter({ ...process.env, VK_ICD_FILENAMES: driver })) return false;
  process.env.VK_ICD_FILENAMES = driver;
  return true;
}

export default function setup(project: TestProject): void {
  project.provide('facilities', {
    webgpu: enableWebGpu(),
    browser: findChromium() !== undefined,
    ffmpeg: which.sync('ffmpeg', { nothrow: true }) !== null,
  });
}
