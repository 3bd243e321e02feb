// Makes the small files that two of the examples open: `npm run recipe -- recipes/example-samples.ts`.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { openVoices } from '@dyad/audio/node';
import { createDevice } from '@dyad/core-tensor/node';
import { animate, DyaPlex } from '@dyad/dyaplex';
import { animateFlow, FlowModel } from '@dyad/flow-dit';
import { createSplats, SH_CONSTANT, writePly, type Splats } from '@dyad/gaussian-splat';
import { BODY_JOINT_COUNT, jointPositions, resampleMotion, sliceMotion } from '@dyad/smplx';
import { DYAPLEX_URL, FLOW_URL, SAMPLE_URL } from '@dyad/starter';
import { quat, vec3 } from 'gl-matrix';
import { dump } from 'npyjs';

const FPS = 25;
const CLIPS = 6;
const CLIP_FRAMES = 4 * FPS;

/** B in the sample conversation, by each of the two starter models. */
async function writeClips(root: string): Promise<void> {
  const device = await createDevice({ kind: 'wasm' });
  const voices = await openVoices([fileURLToPath(SAMPLE_URL)]);
  const takes = {
    candidate: await animate(DyaPlex.load(device, await readFile(DYAPLEX_URL)), voices),
    reference: await animateFlow([FlowModel.load(device, await readFile(FLOW_URL))], voices),
  };
  for (const [folder, { b }] of Object.entries(takes)) {
    await mkdir(`${root}/${folder}`, { recursive: true });
    for (let clip = 0; clip < CLIPS; clip++) {
      const cut = sliceMotion(resampleMotion(b, FPS), clip * CLIP_FRAMES, (clip + 1) * CLIP_FRAMES);
      const { data, shape } = jointPositions(cut, BODY_JOINT_COUNT);
      const bytes = new Uint8Array(dump(Float32Array.from(data), shape));
      await writeFile(`${root}/${folder}/clip-${clip + 1}.npy`, bytes);
    }
  }
}

/** A lit tube along a trefoil knot, of flat splats, with -Y up as in most captures. */
function knot(rings = 240, around = 18): Splats {
  const centre = (t: number): vec3 => [
    Math.sin(t) + 2 * Math.sin(2 * t),
    Math.cos(t) - 2 * Math.cos(2 * t),
    -1.2 * Math.sin(3 * t),
  ];
  const light = vec3.normalize([], [-0.4, -0.7, -0.6]);
  const splats = createSplats(rings * around);
  for (let i = 0; i < splats.count; i++) {
    const ring = Math.floor(i / around);
    const t = (2 * Math.PI * ring) / rings;
    const along = vec3.normalize([], vec3.subtract([], centre(t + 1e-4), centre(t)));
    const turn = quat.setAxisAngle([], along, (2 * Math.PI * (i + ring / 2)) / around);
    const outward = vec3.normalize([], vec3.cross([], along, [0, 0, 1]));
    vec3.transformQuat(outward, outward, turn);
    const lit = 0.3 + 0.75 * (0.5 + 0.5 * vec3.dot(outward, light)) ** 1.5;
    const hue = [0, 1, 2].map((channel) => 0.65 + 0.35 * Math.cos(t + 2.1 * channel));
    splats.means.set(vec3.scaleAndAdd([], centre(t), outward, 0.5), 3 * i);
    splats.rotations.set(quat.rotationTo([], [0, 0, 1], outward), 4 * i);
    splats.logScales.set([0.085, 0.085, 0.01].map(Math.log), 3 * i);
    splats.harmonics.set(
      hue.map((value) => (lit * value - 0.5) / SH_CONSTANT),
      3 * i,
    );
  }
  return splats;
}

await writeFile('examples/splat-element/site/knot.ply', writePly(knot()));
await writeClips('examples/score-folders/sample');
