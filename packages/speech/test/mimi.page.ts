import { createDevice } from '@dyad/core-tensor';
import { fetchModel, FRAME_SAMPLES, Mimi } from '@dyad/speech';

/** Encodes and decodes frame by frame. */
export async function echo(kind, address, samples) {
  const device = await createDevice({ kind });
  const mimi = await Mimi.load(device, fetchModel(address));
  const [encoding, decoding] = [mimi.encoding(), mimi.decoding()];
  const [codes, audio, milliseconds] = [[], [], []];
  for (let at = 0; at < samples.length; at += FRAME_SAMPLES) {
    const start = performance.now();
    const [frame] = await encoding.push([Float32Array.from(samples.slice(at, at + FRAME_SAMPLES))]);
    codes.push(...frame);
    audio.push(...(await decoding.push(frame)));
    milliseconds.push(performance.now() - start);
  }
  device.dispose();
  return { codes, audio, milliseconds };
}
