// What the inference thread does, whichever towers it was built with.
import type { DeviceInfo } from '@dyad/core-tensor';
import { FRAME_SAMPLES, type SpeechTower } from '@dyad/speech';
import type { DyaPlex } from '../model.js';
import { restingPose } from '../resting.js';
import { MotionStream } from '../stream.js';
import { Engine } from './engine.js';
import type { Answer, FromWorker, Hop, Load, ToWorker } from './messages.js';
import type { LoadProgress } from './speech.js';

export interface Opened {
  model: DyaPlex;
  device: DeviceInfo;
  /** `prosody` if there is none. */
  speech?: SpeechTower;
  /** For the resting pose, if `speech` speaks: it would not keep a room silent. */
  listener?: SpeechTower;
}

type Open = (load: Load, onProgress: (progress: LoadProgress) => void) => Promise<Opened>;

/** Each message stays in the worklet's memory until a full collection, which is minutes away. */
const HOPS_PER_RECEIPT = 10;

const report = (message: FromWorker): void => postMessage(message);

export function serve(open: Open): void {
  onmessage = ({ data }: MessageEvent<ToWorker>) => {
    if (data.type !== 'load') return;
    run(open, data).catch(({ message }: Error) => report({ type: 'failed', message }));
  };
}

async function run(open: Open, load: Load): Promise<void> {
  const opened = await open(load, (progress) => report({ type: 'progress', progress }));
  const { model, device, speech, listener = speech } = opened;
  // This also warms the kernels, so that the first word does not wait for them.
  const rest = await restingPose(model, listener);
  const stream = new MotionStream(model, { ...load.options, speech });
  // A tower takes in its prompt at its first step, for seconds in which it would be deaf.
  if (speech?.speaks) await stream.step({ a: new Float32Array(FRAME_SAMPLES) });

  let worklet: MessagePort | undefined;
  const answer = (message: Answer): void => worklet?.postMessage(message);
  const engine = new Engine(
    stream,
    (message) => {
      if (message.type === 'step' && message.step.reply) answer(message.step.reply);
      report(message);
    },
    load.options.seed,
  );

  onmessage = ({ data }: MessageEvent<ToWorker>) => {
    if (data.type === 'see') engine.see(data.sighting);
    if (data.type !== 'connect') return;
    if (worklet) worklet.onmessage = null;
    worklet?.close();
    engine.restart();
    worklet = data.port;
    let read = 0;
    worklet.onmessage = ({ data: hop }: MessageEvent<Hop>) => {
      if (++read % HOPS_PER_RECEIPT === 0) answer(HOPS_PER_RECEIPT);
      engine.hear(hop);
    };
  };
  report({ type: 'loaded', device, rest });
}
