import { decodeAudio } from '@dyad/audio/decode';
import { createDevice } from '@dyad/core-tensor';
import { animateFlow, FlowModel } from '@dyad/flow-dit';

export async function run(kind, samples, options) {
  const device = await createDevice({ kind });
  const model = FlowModel.load(device, await (await fetch('weights')).arrayBuffer());
  const { channels } = await decodeAudio(await (await fetch('sample')).blob(), 24_000);
  const [a, b] = channels.map((channel) => channel.subarray(0, samples));
  return [...(await animateFlow(model, { a, b }, options)).b.rotations];
}
