import { concat, FACE_FPS, FaceStream, FEATURE_HOP, type Faces } from '@dyad/audio';
import { CODEC_FPS, FRAMES_PER_STEP } from '@dyad/rvq-vae';
import { createMotion, pasteMotion } from '@dyad/smplx';
import { FRAME_RATE } from '@dyad/speech';
import type { MotionStream, StreamInput } from '../stream.js';
import { EchoGate } from './echo.js';
import type { FromEngine, Hop, Sighting, Talking } from './messages.js';

const HOPS_PER_STEP = FACE_FPS / FRAME_RATE;
/** Beyond this many waiting steps the oldest is dropped: a late gesture is worse than none. */
export const MOST_WAITING = 2;
/** A camera that has been silent for this many hops, half a second, is taken to be off. */
const SIGHTING_HOPS = 25;

interface Heard extends Hop {
  faces: Faces;
  talking: Talking;
  sighting?: Sighting;
}

/** The worker's job: a face for every hop at once, and a body for every four when the model is free. */
export class Engine {
  private faces: FaceStream;
  private echo = new EchoGate();
  private readonly waiting: Heard[][] = [];
  private partial: Heard[] = [];
  /** When the next hop should begin. */
  private expected: number | undefined;
  private sighting: Sighting | undefined;
  private sightingAge = 0;
  private working = false;

  constructor(
    private readonly stream: Pick<MotionStream, 'step'>,
    private readonly report: (message: FromEngine) => void,
    private readonly seed?: number,
  ) {
    this.faces = facesAfterSilence(seed);
  }

  /** The sound is about to begin again, after a pause that is no overrun. */
  restart(): void {
    this.faces = facesAfterSilence(this.seed);
    this.echo = new EchoGate();
    this.waiting.length = 0;
    this.partial = [];
    this.expected = this.sighting = undefined;
  }

  see(sighting: Sighting): void {
    this.sighting = sighting;
    this.sightingAge = 0;
  }

  hear(hop: Hop): void {
    const missed = Math.round((hop.time - (this.expected ?? hop.time)) * FACE_FPS);
    this.expected = hop.time + 1 / FACE_FPS;
    if (missed > 0) this.drop(missed + this.partial.splice(0).length);

    const faces = this.faces.push(hop.a, hop.b);
    const talking = this.echo.pass(hop, this.faces.talking);
    this.report({ type: 'faces', time: hop.time, faces, talking });

    if (++this.sightingAge > SIGHTING_HOPS) this.sighting = undefined;
    this.partial.push({ ...hop, faces, talking, sighting: this.sighting });
    if (this.partial.length < HOPS_PER_STEP) return;
    this.waiting.push(this.partial.splice(0));
    if (this.waiting.length > MOST_WAITING) this.drop(this.waiting.splice(0, 1)[0].length);
    if (!this.working) void this.work();
  }

  private drop(hops: number): void {
    this.report({ type: 'overrun', seconds: hops / FACE_FPS });
  }

  private async work(): Promise<void> {
    this.working = true;
    try {
      for (let hops; (hops = this.waiting.shift());) {
        await this.step(hops);
        // WASM never yields by itself, and the hops that came meanwhile must be let in to be counted.
        await new Promise((resume) => setTimeout(resume));
      }
      this.working = false;
    } catch (error) {
      this.report({ type: 'failed', message: (error as Error).message });
    }
  }

  private async step(hops: Heard[]): Promise<void> {
    const join = (pairs: Faces[]): Faces => ({
      a: concat(pairs.map(({ a }) => a)),
      b: concat(pairs.map(({ b }) => b)),
    });
    const voices = join(hops);
    const began = performance.now();
    const output = await this.stream.step({ ...voices, ...partnerIn(hops) });
    const step = {
      ...output,
      time: hops[0].time,
      voices,
      faces: join(hops.map(({ faces }) => faces)),
      talking: hops[HOPS_PER_STEP - 1].talking,
      milliseconds: performance.now() - began,
    };
    this.report({ type: 'step', step });
  }
}

/** With no silence before it, a word that begins at the first sample is taken for the room's noise. */
function facesAfterSilence(seed?: number): FaceStream {
  const faces = new FaceStream(seed);
  faces.push(new Float32Array(FEATURE_HOP), new Float32Array(FEATURE_HOP));
  return faces;
}

/** A tracker runs behind its camera, so each frame takes the latest sighting of its 40 ms. */
function partnerIn([, { sighting: first }, , { sighting: second }]: Heard[]): Partial<StreamInput> {
  if (!first || !second) return {};
  const partner = createMotion(FRAMES_PER_STEP, CODEC_FPS);
  [first, second].forEach(({ motion }, frame) => pasteMotion(partner, motion, frame));
  return { partner, upperBodyOnly: first.upperBodyOnly || second.upperBodyOnly };
}
