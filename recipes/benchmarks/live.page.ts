// The page's half of live.ts.
import { createDevice } from '@dyad/core-tensor';
import { DyaPlex, MotionStream } from '@dyad/dyaplex';
import { LiveAgent } from '@dyad/dyaplex/live';

/** Milliseconds, by what they measure. */
export type Times = Record<'model' | 'page' | 'shown' | 'mouth', number[]>;

const download = async (name: string): Promise<ArrayBuffer> => (await fetch(name)).arrayBuffer();
const [model, speech] = [await download('model'), new Float32Array(await download('speech'))];
const agent = await LiveAgent.create({ model, device: 'wasm' });

/** The peer: the same steps in a bare loop, with no threads, capture or clock. */
export async function timeBareStream(): Promise<number[]> {
  const device = await createDevice({ kind: 'wasm' });
  const stream = new MotionStream(DyaPlex.load(device, model, { precision: 'auto' }), {
    mode: 'agent',
  });
  const times: number[] = [];
  for (let at = 0; at + 1920 <= speech.length; at += 1920) {
    const began = performance.now();
    await stream.step({ a: new Float32Array(1920), b: speech.subarray(at, at + 1920) });
    times.push(performance.now() - began);
  }
  device.dispose();
  return times;
}

/** Lets the agent talk for a while, in turns that begin on a vowel, and samples it for each picture. */
export async function converse(seconds: number): Promise<{ times: Times; skipped: number }> {
  const { context } = agent;
  const times: Times = { model: [], page: [], shown: [], mouth: [] };
  let skipped = 0;
  const listeners = [
    agent.on('overrun', ({ seconds }) => (skipped += seconds)),
    agent.on('step', ({ milliseconds, delay }) => {
      times.model.push(milliseconds);
      times.page.push(1000 * delay);
    }),
  ];
  if (agent.state !== 'running') await agent.start();
  let [spoke, nextTurn] = [NaN, context.currentTime + 1];
  for (const end = context.currentTime + seconds; context.currentTime < end;) {
    const { time, face } = agent.sample(await new Promise(requestAnimationFrame));
    times.shown.push(1000 * (context.currentTime - time - 0.08));
    if (face[0] > 0.1 && spoke) {
      times.mouth.push(performance.now() - spoke);
      spoke = NaN;
    }
    if (context.currentTime < nextTurn) continue;
    agent.speak(speech, 24_000);
    [spoke, nextTurn] = [performance.now(), context.currentTime + agent.queued + 1];
  }
  agent.interrupt();
  for (const off of listeners) off();
  return { times, skipped };
}
