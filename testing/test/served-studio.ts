import { readdirSync, statSync } from 'node:fs';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { STUDIO_URL } from '@dyad/studio';
import { expect } from 'vitest';

/** An installed `dyad studio` serves each file of the page that the studio's own tests drive. */
export async function expectWholeStudio(address) {
  const site = fileURLToPath(STUDIO_URL);
  const names = readdirSync(site, { recursive: true }).filter(extname);
  expect(names.map(extname)).toEqual(expect.arrayContaining(['.html', '.js', '.safetensors']));
  for (const name of names) {
    const response = await fetch(new URL(name, address));
    const { byteLength } = await response.arrayBuffer();
    expect([response.status, byteLength], name).toEqual([200, statSync(join(site, name)).size]);
  }
}
