// A user's program, for Node and for pages. It reaches every asset and every lazily loaded decoder.
import { decodeAudio } from '@dyad/audio/decode';
import { splatAvatar } from '@dyad/avatar';
import { createDevice } from '@dyad/core-tensor';
import { animate, DyaPlex } from '@dyad/dyaplex';
import { FlowModel, animateFlow } from '@dyad/flow-dit';
import { readSplats } from '@dyad/gaussian-splat';
import * as starter from '@dyad/starter';

const RATE = 24_000;
const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value ** 2, 0));
const lastPose = ({ rotations }) => [...rotations.slice(-55 * 4)];

/** `read` gives the bytes at a URL, or of an input by its name. The result is lists of numbers. */
export async function use(read) {
  const found = {};
  for (const [name, url] of Object.entries(starter)) found[name] = [(await read(url)).length];

  for (const name of ['tone.mp3', 'tone.ogg', 'tone.opus']) {
    found[name] = (await decodeAudio(await read(name))).channels.map(norm);
  }
  for (const name of ['cloud.sog', 'cloud.spz']) {
    found[name] = [...(await readSplats(await read(name))).means];
  }
  found.avatar = [norm((await splatAvatar(await read('avatar.glb'), { count: 2000 })).harmonics)];

  const { channels } = await decodeAudio(await read(starter.SAMPLE_URL), RATE);
  const [a, b] = channels.map((samples) => samples.subarray(RATE, 2 * RATE));
  const device = await createDevice({ kind: 'wasm' });
  const dyaplex = DyaPlex.load(device, await read(starter.DYAPLEX_URL));
  found.dyaplex = lastPose((await animate(dyaplex, { a, b })).a);
  const flow = FlowModel.load(device, await read(starter.FLOW_URL));
  found.flow = lastPose((await animateFlow(flow, { a, b }, { steps: 1 })).a);
  device.dispose();
  return found;
}
