import { createDevice } from '@dyad/core-tensor';
import { filesOf, PersonaPlex, runTower, speakingTower } from '@dyad/speech';

/** A few frames of a conversation, as plain data. It runs alike in a page and in Node. */
export async function talk(files: Record<string, Blob | Uint8Array>) {
  const device = await createDevice({ kind: 'wasm' });
  const model = await PersonaPlex.load(device, filesOf(files), { precision: 'q4' });
  const heard = new Float32Array(8 * 1920).map((_, i) => ((i * i) % 101) / 400);
  const frames = await runTower(speakingTower(model, { role: 'Café 😀' }), heard, heard);
  device.dispose();
  return frames.map(({ tokens, text, states }) => ({
    text,
    tokens: [...tokens],
    last: [...states[1]],
  }));
}

export async function talkFromServer(names: string[]) {
  const fetched = names.map(async (name) => [name, await (await fetch(name)).blob()]);
  return talk(Object.fromEntries(await Promise.all(fetched)));
}
