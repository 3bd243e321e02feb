// What the machine offers the tests.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import which from 'which';
import { findSoftwareDriver } from '../packages/core-tensor/tools/software-adapter.js';
import { findChromium } from './browser.js';

export type Facility = 'webgpu' | 'browser' | 'ffmpeg';

declare module 'vitest' {
  interface ProvidedContext {
    adapter: Adapter['name'];
    facilities: Record<Facility, boolean>;
    skipNothing: boolean;
  }
}

export interface Adapter {
  name: 'own' | 'SwiftShader' | 'lavapipe';
  /** The variables that lead Vulkan to it. */
  env: Record<string, string>;
  works: boolean;
}

/** Ours is from `scripts/install-system-packages.sh`, since Dawn refuses Debian 12's. */
const LAVAPIPE_DRIVERS = [fileURLToPath(new URL('../.lavapipe', import.meta.url)), '/usr'].flatMap(
  (prefix) =>
    ['lvp_icd.x86_64', 'lvp_icd.aarch64', 'lvp_icd'].map(
      (name) => `${prefix}/share/vulkan/icd.d/${name}.json`,
    ),
);

/** Asks in a child process, because the Vulkan loader reads its list of drivers only once. */
function probe(name: Adapter['name'], env: Adapter['env'], expected = /^/): Adapter {
  const program = `
    const gpu = (await import('webgpu')).create([]);
    const { info } = await gpu.requestAdapter();
    process.stdout.write(info.device + info.description, () => process.exit(0));`;
  const { status, stdout } = spawnSync(process.execPath, ['--input-type=module', '-e', program], {
    env: { ...process.env, ...env },
    encoding: 'utf8',
  });
  return { name, env, works: status === 0 && expected.test(stdout) };
}

const driven = (driver = 'none'): Adapter['env'] => ({ VK_ICD_FILENAMES: driver });

export const ownAdapter = (): Adapter => probe('own', {});
export const swiftShader = (): Adapter =>
  probe('SwiftShader', driven(findSoftwareDriver()), /swiftshader/i);
export const lavapipe = (): Adapter =>
  probe('lavapipe', driven(LAVAPIPE_DRIVERS.find(existsSync)), /llvmpipe/i);

export const facilitiesWith = (adapter: Adapter): Record<Facility, boolean> => ({
  webgpu: adapter.works,
  browser: findChromium() !== undefined,
  ffmpeg: which.sync('ffmpeg', { nothrow: true }) !== null,
});
