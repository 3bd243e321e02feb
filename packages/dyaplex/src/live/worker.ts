// The inference thread.
import { restingPose } from '../resting.js';
import { MotionStream } from '../stream.js';
import { Engine } from './engine.js';
import type { FromWorker, Hop, ModelOptions, ToWorker } from './messages.js';
import { openModel } from './open-model.js';

const report = (message: FromWorker): void => postMessage(message);

async function serve(file: ArrayBuffer | Uint8Array, options: ModelOptions): Promise<void> {
  const { model, device } = await openModel(file, options.device);
  // This also warms the kernels, so that the first word does not wait for them.
  const rest = await restingPose(model);
  const engine = new Engine(new MotionStream(model, options), report, options.seed);
  let worklet: MessagePort | undefined;

  onmessage = ({ data }: MessageEvent<ToWorker>) => {
    if (data.type === 'see') engine.see(data.sighting);
    if (data.type !== 'connect') return;
    if (worklet) worklet.onmessage = null;
    worklet?.close();
    engine.restart();
    worklet = data.port;
    worklet.onmessage = ({ data: hop }: MessageEvent<Hop>) => {
      data.port.postMessage(null);
      engine.hear(hop);
    };
  };
  report({ type: 'loaded', device, rest });
}

onmessage = ({ data }: MessageEvent<ToWorker>) => {
  if (data.type !== 'load') return;
  serve(data.file, data.options).catch(({ message }: Error) => report({ type: 'failed', message }));
};
