import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { compile } from '../tools/compile.js';

/** Compiles AssemblyScript as another project's, and gives its routines. */
export async function compileGuest(text: string) {
  const source = mkdtempSync(join(tmpdir(), 'dyad-'));
  try {
    mkdirSync(join(source, 'ops/guest'), { recursive: true });
    writeFileSync(join(source, 'ops/guest/guest.as.ts'), text);
    await compile(source);
    return await import(join(source, 'generated/routines.ts'));
  } finally {
    rmSync(source, { recursive: true });
  }
}
