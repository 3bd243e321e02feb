import { existsSync } from 'node:fs';

/** Chromium's SwiftShader, if it is installed: a Vulkan driver for `VK_ICD_FILENAMES` that needs no GPU. */
export function findSoftwareDriver() {
  return ['/usr/lib/chromium', '/usr/lib64/chromium-browser', '/opt/google/chrome']
    .map((folder) => `${folder}/vk_swiftshader_icd.json`)
    .find((path) => existsSync(path));
}
