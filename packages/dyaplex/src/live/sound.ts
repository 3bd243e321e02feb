import { PROCESSOR, type ToWorklet } from './messages.js';
import { PcmStream, type Pcm } from './pcm.js';

export type AudioSource = MediaStream | MediaStreamTrack | AudioNode;

export interface StartOptions {
  /**
   * The user's voice: a source of your own, which is left open at `stop`; constraints for the
   * browser's microphone, such as a `deviceId`; or false for none. The microphone by default.
   */
  microphone?: AudioSource | MediaTrackConstraints | boolean;
}

/** How long a context that may play takes to wake, with room for a wireless headset. */
const WAKING_MILLISECONDS = 10_000;
/** A context that is not running never ends its processor. */
const ENDING_MILLISECONDS = 3000;

const isSource = (value: unknown): value is AudioSource =>
  [MediaStream, MediaStreamTrack, AudioNode].some((Source) => value instanceof Source);

/** Connects a source to `node`, and returns the way to undo that. */
export function plugIn(source: AudioSource, node: AudioNode, input = 0): () => void {
  if (!isSource(source)) {
    throw new TypeError(
      'A voice must be a MediaStream, a track or an AudioNode; for an <audio>, give its srcObject or a createMediaElementSource of it.',
    );
  }
  if (source instanceof MediaStreamTrack) return plugIn(new MediaStream([source]), node, input);
  if (source instanceof MediaStream)
    return plugIn(
      new MediaStreamAudioSourceNode(node.context as AudioContext, { mediaStream: source }),
      node,
      input,
    );
  // The page may disconnect its own node at any time, so only a node of ours is relied on.
  const ours =
    source.context === node.context
      ? new GainNode(source.context)
      : new MediaStreamAudioDestinationNode(source.context as AudioContext);
  source.connect(ours);
  const unplug =
    ours instanceof GainNode
      ? (ours.connect(node, 0, input), () => ours.disconnect())
      : plugIn(ours.stream, node, input);
  return () => {
    unplug();
    // Connecting twice does nothing, and disconnecting what is not connected throws.
    source.connect(ours);
    source.disconnect(ours);
  };
}

/** The audio graph from one `start` to its `stop`. */
export class Sound {
  private readonly node: AudioWorkletNode;
  private readonly undo: (() => void)[] = [];
  private speech: PcmStream;
  private speechEnds = 0;
  private closed = false;

  /** Hears `followed` as the agent, plays into `output`, and sends what it hears to `port`. */
  constructor(
    private readonly context: AudioContext,
    { followed, output, port }: { followed: AudioNode; output: AudioNode; port: MessagePort },
  ) {
    this.speech = new PcmStream(context.sampleRate);
    this.node = new AudioWorkletNode(context, PROCESSOR, {
      numberOfInputs: 2,
      numberOfOutputs: 2,
      outputChannelCount: [1, 1],
      channelCount: 1,
      channelCountMode: 'explicit',
    });
    this.node.connect(output);
    // A silent second output keeps the node running wherever the page routes the first.
    this.node.connect(context.destination, 1);
    this.undo.push(plugIn(followed, this.node, 1));
    const { port1: bin, port2: nowhere } = new MessageChannel();
    nowhere.close();
    this.send({ type: 'connect', port, bin }, [port, bin]);
  }

  get queued(): number {
    return Math.max(0, this.speechEnds - this.context.currentTime);
  }

  /** Wakes the context and opens the microphone. `onLost` is called if the sound ends by itself. */
  async open({ microphone = true }: StartOptions, onLost: (error: Error) => void): Promise<void> {
    this.node.onprocessorerror = (cause) =>
      onLost(new Error("The live agent's worklet failed; start again.", { cause }));
    this.undo.push(() => (this.node.onprocessorerror = null));
    // Before any await, while the click that called this still counts.
    const woken = this.context.resume();
    woken.catch(() => {});
    if (isSource(microphone)) {
      this.undo.push(plugIn(microphone, this.node));
    } else if (microphone) {
      // Without echo cancellation the agent hears itself as the user, and nods along.
      const audio = { echoCancellation: true, ...(microphone !== true && microphone) };
      const stream = await navigator.mediaDevices.getUserMedia({ audio });
      const [track] = stream.getAudioTracks();
      if (this.closed) return track.stop();
      track.onended = () =>
        onLost(new Error('The microphone was disconnected; start again to reopen it.'));
      this.undo.push(plugIn(stream, this.node), () => {
        track.onended = null;
        track.stop();
      });
    }
    await new Promise((resolve, reject) => {
      const timer = setTimeout(
        () => reject(new Error('The browser would not start audio; call start() from a click.')),
        WAKING_MILLISECONDS,
      );
      this.undo.push(() => resolve(clearTimeout(timer)));
      woken.then(() => resolve(clearTimeout(timer)), reject);
    });
  }

  speak(chunk: Pcm, rate: number): void {
    const { currentTime, sampleRate } = this.context;
    // The clock runs on meanwhile, so reading it a second time would lose what lies between.
    const queued = Math.max(0, this.speechEnds - currentTime);
    const samples = this.speech.push(chunk, rate, queued);
    this.speechEnds = currentTime + queued + samples.length / sampleRate;
    this.send({ type: 'play', samples }, [samples.buffer]);
  }

  interrupt(): number {
    const { queued } = this;
    this.speechEnds = 0;
    this.speech = new PcmStream(this.context.sampleRate);
    this.send({ type: 'interrupt' });
    return queued;
  }

  /** Resolves when the context may sleep. Chromium never frees one that closed with a processor alive. */
  async close(): Promise<void> {
    this.closed = true;
    this.send({ type: 'stop' });
    for (const undo of this.undo.splice(0)) undo();
    await new Promise((resolve) => {
      this.node.port.onmessage = resolve;
      setTimeout(resolve, ENDING_MILLISECONDS);
    });
    this.node.disconnect();
    this.node.port.close();
  }

  private send(message: ToWorklet, transfer: Transferable[] = []): void {
    this.node.port.postMessage(message, transfer);
  }
}
