import { readFileSync } from 'node:fs';
import { defineConfig } from 'tsup';

interface Manifest {
  exports: Record<string, { '@dyad/source': string }>;
  imports?: Record<string, unknown>;
}

// Runs inside each package, whose `exports` are the one list of its entry points.
const manifest = JSON.parse(readFileSync('package.json', 'utf8')) as Manifest;

// TypeScript declares WebGPU itself from version 6, and then clashes with @webgpu/types. A package
// whose types name WebGPU's has this import, which its `imports` resolve by TypeScript's version.
const banner = manifest.imports?.['#webgpu-types'] ? "import '#webgpu-types';" : undefined;

export default defineConfig({
  entry: Object.values(manifest.exports).map((entry) => entry['@dyad/source']),
  tsconfig: '../../tsconfig.base.json',
  format: 'esm',
  target: 'es2022',
  removeNodeProtocol: false,
  dts: !process.env.DYAD_SKIP_TYPES && { banner },
  sourcemap: true,
  clean: true,
  silent: true,
});
