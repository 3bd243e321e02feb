// Embeds the WGSL kernels in src/generated.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { embedShaders, emit } from '../../core-tensor/tools/embed.js';

/** @param {string} path */
const inSource = (path) => fileURLToPath(new URL(`../src/${path}`, import.meta.url));

const imports =
  "import type { Shader } from '@dyad/core-tensor/kernels';\n" +
  "import type { Memory as Tensor } from '../gpu/queue.js';\n";
const present = JSON.stringify(readFileSync(inSource('gpu/present.wgsl'), 'utf8'));

emit(
  inSource('generated/shaders.ts'),
  `${imports}${embedShaders(inSource('kernels'))}\nexport const present: string = ${present};`,
);
emit(inSource('generated/gradients.ts'), imports + embedShaders(inSource('training')));
