import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { PERSON_A_URL } from '@dyad/starter';
import { NodeIO } from '@gltf-transform/core';
import { zipSync } from 'fflate';
import { sogOf, spzOf, webpOf } from '../../packages/gaussian-splat/test/file-writers.js';
import { randomSplats } from '../../packages/gaussian-splat/test/scenes.js';

/** Three of a person's triangles, painted from a JPEG, a PNG and a WebP. */
async function smallAvatar() {
  const io = new NodeIO();
  const document = await io.read(fileURLToPath(PERSON_A_URL));
  const root = document.getRoot();
  const smallest = (type) =>
    root
      .listTextures()
      .filter((texture) => texture.getMimeType() === type)
      .sort((a, b) => a.getImage().length - b.getImage().length)[0];
  const webp = document.createTexture().setMimeType('image/webp');
  webp.setImage(webpOf([[200, 100, 50, 255]], 1));

  const [body, ...others] = root.listMeshes();
  const [skin] = body.listPrimitives();
  for (const part of [...others, ...body.listPrimitives()]) {
    if (part !== skin) part.dispose();
  }
  body.removePrimitive(skin);
  [smallest('image/jpeg'), smallest('image/png'), webp].forEach((texture, i) => {
    const indices = skin.getIndices();
    const triangle = indices.clone().setArray(indices.getArray().slice(3 * i, 3 * i + 3));
    const material = document.createMaterial().setBaseColorTexture(texture);
    body.addPrimitive(skin.clone().setIndices(triangle).setMaterial(material));
  });
  return io.writeBinary(document);
}

/** Writes the files that `consumer/use.js` reads: one for each decoder. */
export async function writeInputs(folder) {
  mkdirSync(folder);
  const tones = ['tone.mp3', 'tone.ogg', 'tone.opus'];
  execFileSync('ffmpeg', ['-v', 'error', '-f', 'lavfi', '-i', 'sine=d=0.5', ...tones], {
    cwd: folder,
  });
  const cloud = randomSplats(8);
  writeFileSync(join(folder, 'cloud.sog'), zipSync(sogOf(cloud)));
  writeFileSync(join(folder, 'cloud.spz'), spzOf(cloud, { version: 4 }));
  writeFileSync(join(folder, 'avatar.glb'), await smallAvatar());
}
