// Compiles the AssemblyScript kernels and embeds them, with the WGSL ones, in src/generated.
import { compile, OWN_SOURCE } from '../tools/compile.js';

await compile(OWN_SOURCE);
