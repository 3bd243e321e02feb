import { WebIO } from '@gltf-transform/core';
import type { Motion } from '../motion.js';
import { writeGlb } from './glb-write.js';
import { VRM_BONES } from './vrm-humanoid.js';
import { Extension, type WriterContext } from '@gltf-transform/core';

/** The motion as a VRM animation. */
export async function writeVrma(motion: Motion): Promise<Uint8Array> {
  class VrmAnimation extends Extension {
    static override EXTENSION_NAME = 'VRMC_vrm_animation';
    override extensionName = 'VRMC_vrm_animation';
    read(): this {
      return this;
    }
    write({ jsonDoc }: WriterContext): this {
      const bones = VRM_BONES.map((bone, node) => [bone, { node }] as const);
      const humanBones = Object.fromEntries(bones.filter(([bone]) => !bone.endsWith('Eye')));
      jsonDoc.json.extensions = {
        VRMC_vrm_animation: { specVersion: '1.0', humanoid: { humanBones } },
      };
      return this;
    }
  }
  const io = new WebIO().registerExtensions([VrmAnimation]);
  const document = await io.readBinary(await writeGlb(motion));
  document.createExtension(VrmAnimation);
  return io.writeBinary(document);
}
