import { concat, SAMPLE_RATE } from '@dyad/audio';
import type { Moment } from '@dyad/avatar';
import { blendFrom } from '@dyad/dyaplex';
import { LiveAgent, type LiveStep } from '@dyad/dyaplex/live';
import { createMotion, fitMotion, pasteMotion, resampleMotion, type Motion } from '@dyad/smplx';
import { signal, type Signal } from '@preact/signals';
import { blobOf, bytesOf, type Source } from '../files.js';
import { both, PEOPLE, type Both } from '../people.js';
import { MAX_SECONDS, Recorder, type Outline } from '../recording.js';
import type { DyaPlexControls, Settings } from '../settings.js';
import { condense, STEP_SECONDS, type Take, type Trace } from '../take.js';
import { explaining } from './access.js';
import { Camera } from './camera.js';

export interface SessionOptions {
  settings: Settings & { controls: DyaPlexControls };
  /** The pose model, if the camera is to be used. */
  tracker?: Source;
  /** What the agent can say. */
  lines: Float32Array[];
  /** The session cannot go on, though what it has so far can be kept. */
  onEnd(reason: unknown): void;
}

/** Of a take, as `animate` gives it. */
const FPS = 30;

/** One conversation with the agent, shown as it happens and kept as a take. */
export class Session {
  readonly moments = signal<Both<Moment>>();
  readonly talking = signal<Both<boolean>>({ a: false, b: false });
  readonly outline: Signal<Outline>;
  readonly trace: Signal<Trace>;
  /** Seconds from sound to pose, of sound that the model skipped, and of the line last cut short. */
  readonly delay = signal(0);
  readonly skipped = signal(0);
  readonly cutOff = signal(0);

  private readonly recorder = new Recorder();
  private readonly pieces = both((): Motion[] => []);
  private readonly faces = both((): Float32Array[] => []);
  private readonly rest: Motion;
  private spoken = 0;
  private request = 0;

  private constructor(
    private readonly agent: LiveAgent,
    readonly camera: Camera | undefined,
    private readonly life: AbortController,
    private readonly options: SessionOptions,
  ) {
    this.rest = agent.sample().motion;
    this.outline = signal(this.recorder.outline);
    this.trace = signal({ device: agent.device, milliseconds: 0, attention: [] });
    agent.on('step', (step) => this.keep(step));
    agent.on('talking', ({ user, agent }) => this.hear({ a: user, b: agent }));
    agent.on('overrun', ({ seconds }) => (this.skipped.value += seconds));
    agent.on('error', options.onEnd);
  }

  /** If it fails, or `signal` aborts first, nothing is left open. */
  static async start(options: SessionOptions, signal: AbortSignal): Promise<Session> {
    const { settings, tracker } = options;
    const life = new AbortController();
    const giveUp = (): void => life.abort();
    signal.addEventListener('abort', giveUp);
    try {
      const agent = await LiveAgent.create({
        model: await bytesOf(await blobOf(settings.model, signal)),
        mode: tracker ? 'agent' : 'both',
        seed: settings.seed,
        temperature: settings.controls.temperature,
        intensity: settings.controls.intensity,
        attention: true,
        signal,
      });
      life.signal.addEventListener('abort', () => agent.dispose());
      const camera = tracker && new Camera(life.signal);
      if (tracker) await camera?.open(tracker);
      const session = new Session(agent, camera, life, options);
      await agent.start().catch(explaining('microphone'));
      signal.throwIfAborted();
      session.show();
      camera
        ?.follow((sight) => agent.see(sight))
        .catch((error: unknown) => life.signal.aborted || options.onEnd(error));
      return session;
    } catch (error) {
      giveUp();
      throw error;
    } finally {
      signal.removeEventListener('abort', giveUp);
    }
  }

  set intensity(intensity: number) {
    this.agent.intensity = intensity;
  }

  /** Has the agent say its next line, in place of any that it is saying. */
  speak(): void {
    const { lines } = this.options;
    this.agent.interrupt();
    this.agent.speak(lines[this.spoken++ % lines.length], SAMPLE_RATE);
    this.cutOff.value = 0;
  }

  /** Closes the microphone and the camera. There is no take if nothing was heard. */
  end(): Omit<Take, 'settings'> | undefined {
    cancelAnimationFrame(this.request);
    this.life.abort();
    if (this.pieces.b.length === 0) return undefined;
    const recording = this.recorder.finish('Live take', 'You are A, and the agent is B.');
    const frames = Math.round(recording.seconds * FPS);
    return {
      recording,
      motion: both((who) => fitMotion(resampleMotion(join(this.pieces[who]), FPS), frames)),
      faces: both((who) => concat(this.faces[who])),
      trace: this.trace.value,
      wasLive: true,
    };
  }

  private show(): void {
    const { user, ...agent } = this.agent.sample();
    this.moments.value = { a: user, b: agent };
    this.request = requestAnimationFrame(() => this.show());
  }

  private hear(talking: Both<boolean>): void {
    const cutsIn = talking.a && !this.talking.value.a && this.agent.queued > 0;
    if (cutsIn) this.cutOff.value = this.agent.interrupt();
    this.talking.value = talking;
  }

  private keep(step: LiveStep): void {
    const { agent, recorder } = this;
    recorder.add(step.voices, step.talking);
    for (const who of PEOPLE) {
      const made = step[who];
      this.pieces[who].push(
        made
          ? blendFrom(this.rest, made, agent.intensity)
          : fitMotion({ ...agent.sample().user.motion, valid: undefined }, step.b.frames),
      );
      this.faces[who].push(step.faces[who]);
    }
    const { device, milliseconds, attention } = this.trace.value;
    if (step.attention) attention.push(condense(step.attention));
    this.trace.value = { device, attention, milliseconds: ease(milliseconds, step.milliseconds) };
    this.delay.value = ease(this.delay.value, step.delay);
    this.outline.value = recorder.outline;
    if (recorder.outline.seconds >= MAX_SECONDS)
      this.options.onEnd(
        new Error('A live take ends after an hour; export it, and start another.'),
      );
  }
}

/** A mean over about a second of steps, so that a figure can be read. */
const ease = (mean: number, value: number): number =>
  mean ? mean + STEP_SECONDS * (value - mean) : value;

/** A step's worth each. */
function join(pieces: Motion[]): Motion {
  const { frames } = pieces[0];
  const motion = createMotion(pieces.length * frames, frames / STEP_SECONDS);
  pieces.forEach((piece, step) => pasteMotion(motion, piece, step * frames));
  return motion;
}
