import type { DeviceInfo } from '@dyad/core-tensor';
import { checkMotion, sliceMotion } from '@dyad/smplx';
import { FRAME_RATE } from '@dyad/speech';
import { checkIntensity } from '../intensity.js';
import { launchWorker, loadWorklet, type LaunchOptions } from './launch.js';
import type {
  FromWorker,
  LiveStep,
  ModelOptions,
  Sighting,
  Talking,
  ToWorker,
} from './messages.js';
import type { Pcm } from './pcm.js';
import { Poses, type LivePose } from './poses.js';
import { plugIn, Sound, type AudioSource, type StartOptions } from './sound.js';

export interface LiveOptions extends LaunchOptions, ModelOptions {
  /** `agent`, the default, moves the agent alone and can `see` the user. `both` moves the user too. */
  mode?: ModelOptions['mode'];
  /** True by default, so that the agent never wanders out of the picture. */
  pinned?: boolean;
  intensity?: number;
  /** Your own, which is never suspended or closed. Otherwise the agent makes one. */
  context?: AudioContext;
}

export interface LiveEvents {
  /** Every 80 ms, before `intensity`. */
  step: LiveStep;
  /** Whenever either begins or ends speaking. */
  talking: { user: boolean; agent: boolean };
  /** From a tower that speaks: the next piece of its words, with any space before it. */
  text: { text: string; time: number };
  /** The device fell behind, and the body skipped this much sound. */
  overrun: { seconds: number };
  /** The agent has stopped: the microphone was unplugged, or the worklet failed. If the model failed, it is also disposed. */
  error: Error;
}

export type LiveState = 'stopped' | 'starting' | 'running' | 'disposed';

/** Body language for a voice agent in a page: sound goes in, and poses come out on the playback clock. */
export class LiveAgent {
  /** Where `speak` and a tower that speaks play. It is connected to the context's destination. */
  readonly output: GainNode;
  private readonly followed: GainNode;
  private readonly unfollowers = new Set<() => void>();
  private readonly listeners: {
    [Name in keyof LiveEvents]: Set<(event: LiveEvents[Name]) => void>;
  } = {
    step: new Set(),
    talking: new Set(),
    text: new Set(),
    overrun: new Set(),
    error: new Set(),
  };
  private sound: Sound | undefined;
  private silenced = Promise.resolve();
  private unsent: Sighting | undefined;
  private current: LiveState = 'stopped';

  private constructor(
    readonly context: AudioContext,
    /** Where the model runs, and why. */
    readonly device: DeviceInfo,
    private readonly worker: Worker,
    private readonly poses: Poses,
    private readonly settings: { ownsContext: boolean; sees: boolean },
  ) {
    this.followed = new GainNode(context);
    this.output = new GainNode(context);
    this.output.connect(context.destination);
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => this.receive(data);
    worker.onerror = ({ message }) => this.receive({ type: 'failed', message });
  }

  /** Loads the model in a worker. It asks for nothing and makes no sound until `start`. */
  static async create(options: LiveOptions): Promise<LiveAgent> {
    if (typeof AudioWorkletNode === 'undefined')
      throw new Error('A live agent needs a browser, and a page on HTTPS or localhost.');
    const {
      model,
      speech,
      onProgress,
      signal,
      scripts,
      context: given,
      intensity = 1,
      ...rest
    } = options;
    const { mode = 'agent', pinned = true } = rest;
    if (!model) throw new TypeError('Give a `model`, such as DYAPLEX_URL of @dyad/starter.');
    if (speech && !speech.request) {
      throw new TypeError(
        'A live agent loads its tower in a worker; give `speech` as mimi(...) or personaplex(...) of @dyad/dyaplex/towers.',
      );
    }
    checkIntensity(intensity);
    const context = given ?? new AudioContext();
    try {
      await loadWorklet(context, scripts);
      const loaded = await launchWorker(
        { model, speech, onProgress, signal, scripts },
        { ...rest, mode, pinned },
      );
      if (!given) void context.suspend();
      const poses = new Poses(loaded.rest, intensity);
      const settings = { ownsContext: !given, sees: mode === 'agent' };
      return new LiveAgent(context, loaded.device, loaded.worker, poses, settings);
    } catch (error) {
      if (!given) void context.close();
      throw error;
    }
  }

  get state(): LiveState {
    return this.current;
  }

  /** From 0, where the body stands still, to 1. It takes a moment to get there. Faces ignore it. */
  get intensity(): number {
    return this.poses.intensity;
  }

  set intensity(intensity: number) {
    this.poses.intensity = checkIntensity(intensity);
  }

  /** Seconds of speech that have not been played yet. */
  get queued(): number {
    return this.sound?.queued ?? 0;
  }

  /** Begins to listen; call it from a click. A `stop` or another `start` meanwhile cancels it quietly. */
  async start(options: StartOptions = {}): Promise<void> {
    this.expectAlive();
    this.stop();
    const { context, followed, output } = this;
    if (context.state === 'closed')
      throw new Error("The agent's AudioContext was closed; create another agent on an open one.");
    const { port1, port2 } = new MessageChannel();
    const sound = (this.sound = new Sound(context, { followed, output, port: port1 }));
    this.worker.postMessage({ type: 'connect', port: port2 } satisfies ToWorker, [port2]);
    this.current = 'starting';
    this.poses.running = true;
    try {
      await sound.open(options, (error) => {
        this.stop();
        this.emit('error', error);
      });
      if (this.sound === sound) this.current = 'running';
    } catch (error) {
      if (this.sound !== sound) return;
      this.stop();
      throw error;
    }
  }

  /** Plays a chunk of the agent's speech after those before it, however early it comes. */
  speak(samples: Pcm, sampleRate: number): void {
    this.expectAlive();
    if (!this.sound) throw new Error('The agent is stopped; start() it before it speaks.');
    this.sound.speak(samples, sampleRate);
  }

  /** Hears a voice that the page plays itself as the agent's, until the returned function is called. */
  follow(voice: AudioSource): () => void {
    this.expectAlive();
    const unplug = plugIn(voice, this.followed);
    const unfollow = (): void => void (this.unfollowers.delete(unfollow) && unplug());
    this.unfollowers.add(unfollow);
    return unfollow;
  }

  /** Silences `speak`, and returns the seconds that will now never be played. */
  interrupt(): number {
    return this.sound?.interrupt() ?? 0;
  }

  /** Shows the agent the user, at any rate. Half a second without it means that the camera is off. */
  see({ motion, upperBodyOnly }: Sighting): void {
    this.expectAlive();
    if (!this.settings.sees)
      throw new Error(
        "This agent moves the user itself; create it with mode 'agent' to use a camera.",
      );
    const latest = sliceMotion(motion, -1);
    checkMotion(latest);
    if (latest.frames === 0 || latest.valid?.[0] === 0) return;
    this.poses.seen = latest;
    this.unsent = { motion: latest, upperBodyOnly };
  }

  /** The pose to show at `now`, a time as `requestAnimationFrame` gives it. It is the caller's to keep. */
  sample(now: number = performance.now()): LivePose {
    const { context } = this;
    const { contextTime = 0, performanceTime = now } = context.getOutputTimestamp();
    const heard = Math.min(context.currentTime, contextTime + (now - performanceTime) / 1000);
    return this.poses.at(heard, now / 1000);
  }

  /** Returns the way to stop listening. */
  on<Name extends keyof LiveEvents>(
    name: Name,
    listener: (event: LiveEvents[Name]) => void,
  ): () => void {
    this.listeners[name].add(listener);
    return () => void this.listeners[name].delete(listener);
  }

  /** Closes the microphone, drops queued speech and lets the body come to rest. It can start again. */
  stop(): void {
    if (!this.sound) return;
    this.silenced = Promise.all([this.silenced, this.sound.close()])
      .then(() => (this.settings.ownsContext && !this.sound ? this.context.suspend() : undefined))
      .catch(() => {});
    this.sound = this.unsent = this.poses.seen = undefined;
    this.current = 'stopped';
    this.poses.running = false;
    this.setTalking({ a: false, b: false });
  }

  /** Stops, and frees the model, the worker and a context that the agent made. */
  dispose(): void {
    if (this.current === 'disposed') return;
    this.stop();
    this.current = 'disposed';
    for (const unfollow of this.unfollowers) unfollow();
    this.output.disconnect();
    this.worker.terminate();
    if (this.settings.ownsContext) this.silenced.then(() => this.context.close()).catch(() => {});
  }

  private receive(message: FromWorker): void {
    if (message.type === 'failed') {
      this.dispose();
      this.emit('error', new Error(message.message));
    }
    if (!this.sound) return;
    if (message.type === 'overrun') this.emit('overrun', { seconds: message.seconds });
    if (message.type === 'faces') {
      this.poses.addFaces(message.time, message.faces);
      // Sent only in reply, so that a stalled worker collects no pile of them.
      if (this.unsent)
        this.worker.postMessage({ type: 'see', sighting: this.unsent } satisfies ToWorker);
      this.unsent = undefined;
      this.setTalking(message.talking);
    }
    if (message.type === 'step') {
      const { step } = message;
      this.poses.addStep(step);
      this.emit('step', { ...step, delay: this.context.currentTime - step.time - 1 / FRAME_RATE });
      if (step.text) this.emit('text', { text: step.text, time: step.time });
    }
  }

  private setTalking({ a, b }: Talking): void {
    const before = this.poses.talking;
    this.poses.talking = { a, b };
    if (a !== before.a || b !== before.b) this.emit('talking', { user: a, agent: b });
  }

  /** As with the DOM's events, one faulty listener harms nothing else, and no error goes unseen. */
  private emit<Name extends keyof LiveEvents>(name: Name, event: LiveEvents[Name]): void {
    if (name === 'error' && this.listeners.error.size === 0) reportError(event);
    for (const listener of [...this.listeners[name]]) {
      try {
        listener(event);
      } catch (error) {
        reportError(error);
      }
    }
  }

  private expectAlive(): void {
    if (this.current === 'disposed') throw new Error('The agent was disposed; create another.');
  }
}
