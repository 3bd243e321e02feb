// The audio thread. It plays the agent's speech and hears it at the moment that it is played, which
// is why poses follow the playback clock however early the speech arrived.
import { Capture } from './capture.js';
import { PROCESSOR, type Answer, type ToWorklet } from './messages.js';
import { Replies } from './replies.js';
import { Speaker } from './speaker.js';

declare const sampleRate: number;
declare const currentTime: number;
declare const AudioWorkletProcessor: new () => { readonly port: MessagePort };
declare function registerProcessor(name: string, processor: unknown): void;

class LiveProcessor extends AudioWorkletProcessor {
  private readonly speaker = new Speaker((chunk) => this.free(chunk));
  private readonly replies = new Replies(sampleRate);
  private worker: MessagePort | undefined;
  private bin: MessagePort | undefined;
  private capture: Capture | undefined;
  private stopped = false;

  constructor() {
    super();
    this.port.onmessage = ({ data }: MessageEvent<ToWorklet>) => {
      if (data.type === 'play') this.speaker.add(data.samples);
      else if (data.type === 'interrupt') this.speaker.interrupt();
      else if (data.type === 'connect') {
        this.worker = data.port;
        this.bin = data.bin;
        this.worker.onmessage = ({ data: answer }: MessageEvent<Answer>) => {
          if (typeof answer === 'number') return this.capture?.acknowledge(answer);
          this.replies.add(answer);
          this.free(answer);
        };
      } else this.stopped = true;
    };
  }

  /** An input with nothing connected has no channels. */
  process(
    [[user], [followed]]: (Float32Array | undefined)[][],
    [[output]]: Float32Array[][],
  ): boolean {
    if (this.stopped) {
      this.worker?.close();
      this.bin?.close();
      this.port.postMessage('ended');
      return false;
    }
    this.speaker.play(output);
    this.replies.mixInto(output);
    const { worker } = this;
    if (worker) {
      this.capture ??= new Capture(sampleRate, currentTime, (hop) => worker.postMessage(hop));
      const agent = followed ? output.map((sample, i) => sample + followed[i]) : output;
      this.capture.push(user ?? new Float32Array(output.length), agent);
    }
    return true;
  }

  /**
   * Chromium keeps what a message brought until a full collection, minutes away, even after
   * `ArrayBuffer.transfer`. Posting it on does free it.
   */
  private free({ buffer }: Float32Array): void {
    this.bin?.postMessage(null, [buffer]);
  }
}

registerProcessor(PROCESSOR, LiveProcessor);
