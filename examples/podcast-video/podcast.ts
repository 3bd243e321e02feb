import { mkdir, readFile } from 'node:fs/promises';
import { parse } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { concat, SAMPLE_RATE } from '@dyad/audio';
import { openVoices } from '@dyad/audio/node';
import { followFaces, poseScene, splatAvatar } from '@dyad/avatar';
import { createDevice } from '@dyad/core-tensor/node';
import { animate, DyaPlex } from '@dyad/dyaplex';
import { lookAt, Painter, toBytes } from '@dyad/gaussian-splat';
import { expectFfmpeg, writeVideo } from '@dyad/gaussian-splat/node';
import { DYAPLEX_URL, PERSON_A_URL, PERSON_B_URL, SAMPLE_URL } from '@dyad/starter';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { turns: { type: 'string' }, seconds: { type: 'string' } },
});
const [podcast = fileURLToPath(SAMPLE_URL)] = positionals;
expectFfmpeg();
const device = await createDevice();
// Without a GPU, a short and small draft.
const { count, ...format } = device.gpu
  ? { width: 1280, height: 720, fps: 30, count: 200_000, seconds: Infinity }
  : { width: 640, height: 360, fps: 15, count: 50_000, seconds: 10 };

// Listen: one voice for each person.
const voices = await openVoices([podcast], { turns: values.turns });
const seconds = Math.min(voices.duration, Number(values.seconds ?? format.seconds));
console.log(voices.description);
const chunks = [];
for await (const chunk of voices) chunks.push(chunk);
const a = concat(chunks.map((chunk) => chunk.a)).subarray(0, seconds * SAMPLE_RATE);
const b = concat(chunks.map((chunk) => chunk.b)).subarray(0, seconds * SAMPLE_RATE);

// Perform: bodies by the model, mouths and blinks by rule.
const motion = await animate(DyaPlex.load(device, await readFile(DYAPLEX_URL)), { a, b });
const faces = followFaces(a, b);
const host = { avatar: await readFile(PERSON_A_URL), motion: motion.a, face: faces.a };
const guest = { avatar: await readFile(PERSON_B_URL), motion: motion.b, face: faces.b };
const posesAt = await poseScene(host, guest);

// Film: each person is a cloud of splats, posed anew for every frame.
const hostCloud = await splatAvatar(host.avatar, { count });
const guestCloud = await splatAvatar(guest.avatar, { count });
const camera = lookAt({ ...format, eye: [0, 1.5, 3.3], target: [0, 1.3, 0], fieldOfView: 22 });
const painter = new Painter(device.gpu);
const path = `out/${parse(podcast).name}.mp4`;
const video = { ...format, seconds, sounds: [podcast], comment: 'Computer-generated, not filmed.' };

await mkdir('out', { recursive: true });
await writeVideo(path, video, async (time) => {
  process.stderr.write(`Drawing ${time.toFixed(1)} of ${seconds.toFixed(1)} s\r`);
  const poses = posesAt(time);
  const scene = [
    { cloud: hostCloud, ...poses.a },
    { cloud: guestCloud, ...poses.b },
  ];
  return toBytes(await painter.paint(scene, camera), [0.86, 0.87, 0.89]);
});
console.log(`Wrote ${path}, ${seconds.toFixed(1)} s long, on ${device.info.name}.`);
device.dispose();
