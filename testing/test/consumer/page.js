import { LiveAgent } from '@dyad/dyaplex/live';
import '@dyad/gaussian-splat/define';
import { DYAPLEX_URL } from '@dyad/starter';
import * as entries from './browser-entries.js';
import { use } from './use.js';

const read = async (url) => new Uint8Array(await (await fetch(url)).arrayBuffer());

/** A step has passed through the worklet, the worker and the model. */
async function firstStep() {
  const agent = await LiveAgent.create({ model: DYAPLEX_URL, device: 'wasm' });
  const step = new Promise((resolve, reject) => {
    agent.on('step', resolve);
    agent.on('error', reject);
  });
  await agent.start({ microphone: false });
  const { b } = await step;
  agent.dispose();
  return { frames: b.frames, quaternionLength: Math.hypot(...b.rotations.subarray(0, 4)) };
}

globalThis.app = { entries, firstStep, use: () => use(read) };
