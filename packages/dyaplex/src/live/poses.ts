import { FACE_FPS, type Faces } from '@dyad/audio';
import { CODEC_FPS } from '@dyad/rvq-vae';
import { FACE_SHAPES, sliceMotion, type Motion } from '@dyad/smplx';
import { FRAME_RATE } from '@dyad/speech';
import { blendFrom } from '../intensity.js';
import type { LiveStep, Talking } from './messages.js';
import { Track } from './track.js';

export interface LivePerson {
  /** One frame. */
  motion: Motion;
  /** Open, round, spread and blink, from 0 to 1. */
  face: Float32Array;
  talking: boolean;
}

/** The agent at one moment. */
export interface LivePose extends LivePerson {
  /** The moment of the sound that the body answers, on the clock of the agent's `AudioContext`. */
  time: number;
  /** Their body is generated in `both` mode. Otherwise it is as last seen, or at rest. */
  user: LivePerson;
}

/** A causal mouth trails its sound by about this many seconds. */
const MOUTH_LAG = 0.04;
/** Seconds for the intensity to go all the way, and for a body to come to rest. */
const EASING = 0.4;

/** Turns what the worker sends into a pose for any moment. */
export class Poses {
  talking: Talking = { a: false, b: false };
  seen: Motion | undefined;
  /** Eased to 0 when false. */
  running = false;
  private readonly bodies = new Track<Pick<LiveStep, 'a' | 'b'>>(1 / FRAME_RATE, (from, to, t) => ({
    a: from.a && to.a && blendFrom(from.a, to.a, t),
    b: blendFrom(from.b, to.b, t),
  }));
  private readonly faces = new Track<Faces>(1 / FACE_FPS, (from, to, t) => ({
    a: from.a.map((weight, i) => weight + t * (to.a[i] - weight)),
    b: from.b.map((weight, i) => weight + t * (to.b[i] - weight)),
  }));
  private eased = { at: -Infinity, body: 0, face: 0 };

  constructor(
    private readonly rest: Motion,
    public intensity: number,
  ) {}

  addFaces(time: number, faces: Faces): void {
    this.faces.add(time - MOUTH_LAG, faces);
  }

  addStep({ time, a, b }: Pick<LiveStep, 'time' | 'a' | 'b'>): void {
    for (let frame = 0; frame < b.frames; frame++) {
      const one = (motion: Motion): Motion => sliceMotion(motion, frame, frame + 1);
      this.bodies.add(time + frame / CODEC_FPS, { a: a && one(a), b: one(b) });
    }
  }

  /** `heard` is the playback clock. Easing goes by `seconds`, which runs on when that one stops. */
  at(heard: number, seconds: number): LivePose {
    const [bodies, faces] = [this.bodies.at(heard), this.faces.at(heard)];
    const { at, body, face } = this.eased;
    const reach = Math.max(0, seconds - at) / EASING;
    const toward = (from: number, goal: number): number =>
      Math.min(from + reach, Math.max(from - reach, this.running ? goal : 0));
    const eased = (this.eased = {
      at: seconds,
      body: toward(body, bodies ? this.intensity : 0),
      face: toward(face, 1),
    });
    const person = (who: 'a' | 'b', otherwise: Motion): LivePerson => {
      const generated = bodies?.key[who];
      return {
        motion: generated ? blendFrom(this.rest, generated, eased.body) : sliceMotion(otherwise),
        face: faces?.key[who].map((x) => x * eased.face) ?? new Float32Array(FACE_SHAPES.length),
        talking: this.talking[who],
      };
    };
    const user = person('a', this.seen ?? this.rest);
    return { time: bodies?.time ?? heard, ...person('b', this.rest), user };
  }
}
