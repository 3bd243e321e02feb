// What the pack carries because the other machine may lack it: Node, Dawn and the Vulkan loader.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** Each file's place in the pack, and where it is on this machine. */
export type Files = Record<string, string>;

/** NVIDIA's Vulkan driver does not start without the last two. */
const LIBRARIES = {
  'libvulkan.so.1': 'libvulkan1',
  'libEGL.so.1': 'libegl1',
  'libGLdispatch.so.0': 'libglvnd0',
};

function findNode(): Files {
  const { node_shared: isShared } = process.config.variables as { node_shared?: boolean };
  const prefix = dirname(dirname(process.execPath));
  const licence = ['LICENSE', 'share/doc/nodejs/LICENSE']
    .map((path) => join(prefix, path))
    .find(existsSync);
  if (process.platform !== 'linux' || process.arch !== 'x64' || isShared || !licence) {
    throw new Error(
      "The pack carries the Node that makes it, which must be nodejs.org's build for x86-64 Linux; use that, or the node:22 container.",
    );
  }
  return { 'runtime/node': process.execPath, 'licences/node.txt': licence };
}

function findDawn(): Files {
  const folder = dirname(createRequire(import.meta.url).resolve('webgpu'));
  const names = ['package.json', 'index.js', 'LICENSE.md', 'dist/linux-x64/dawn.node'];
  return Object.fromEntries(
    names.map((name) => [`node_modules/webgpu/${name}`, join(folder, name)]),
  );
}

function findLibraries(): Files {
  const files: Files = {};
  for (const [name, debian] of Object.entries(LIBRARIES)) {
    const [library, licence] = [
      `/usr/lib/x86_64-linux-gnu/${name}`,
      `/usr/share/doc/${debian}/copyright`,
    ];
    if (existsSync(library) && existsSync(licence))
      Object.assign(files, {
        [`runtime/lib/${name}`]: library,
        [`licences/${debian}.txt`]: licence,
      });
    else
      console.error(`${name} is left out, so the other machine needs its own. It is in ${debian}.`);
  }
  return files;
}

export const findRuntime = (): Files => ({ ...findNode(), ...findDawn(), ...findLibraries() });

export function copyRuntime(files: Files, folder: string): void {
  for (const [name, source] of Object.entries(files))
    cpSync(realpathSync(source), join(folder, name));
  const programs = Object.keys(files).filter((name) => /\bnode$/.test(name));
  for (const name of programs) chmodSync(join(folder, name), 0o755);
  // Symbols are an eighth of the archive, which still fits on a machine that cannot strip them.
  spawnSync('strip', programs, { cwd: folder });
}
