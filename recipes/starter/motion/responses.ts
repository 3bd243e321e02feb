// Nods and leans, which are curves and not recordings. They tie each person to the other: to the
// partner's speech, and to movements of the partner that no audio reveals.
import { JOINT } from '@dyad/smplx';
import type { Dice } from '../dice.js';
import { PAUSE, type Cues } from '../speech/cues.js';
import { bent } from './bend.js';
import { STROKE_DELAY } from './gestures.js';
import { DEGREE, FPS, HEAD, SPINE, type Pose } from './pose.js';
import { stand, Track } from './track.js';

export interface Person {
  poses: Pose[];
  cues: Cues;
}

/** Seconds after which a listener takes over the speaker's nod or lean. */
export const ECHO_DELAY = 0.4;
const NOD_SECONDS = 0.5;

export function addResponses(people: [Person, Person], dice: Dice): void {
  const leans = people.map(() => new Track([...SPINE, ...HEAD]));
  const leanStarts: { time: number; who: number }[] = [];
  people.forEach((speaker, who) => {
    const listener = people[1 - who];
    const isListening = (time: number): boolean =>
      !listener.cues.phrases.some(({ start, end }) => start <= time && time <= end);

    for (const accent of speaker.cues.accents) {
      const time = accent + STROKE_DELAY;
      const isEmphatic = dice.chance(0.2);
      nod(speaker.poses, time, isEmphatic ? dice.between(9, 12) : dice.between(2, 4));
      if (isEmphatic && isListening(time) && dice.chance(0.95)) {
        nod(listener.poses, time + ECHO_DELAY, dice.between(7, 10));
      }
      if (dice.chance(0.3)) leanStarts.push({ time, who });
    }
    for (const { start, end } of speaker.cues.phrases) {
      if (end - start < 0.5 || !isListening(end) || !dice.chance(0.85)) continue;
      const depth = dice.between(8, 13);
      nod(listener.poses, end + PAUSE, depth);
      if (dice.chance(0.4)) nod(listener.poses, end + PAUSE + 0.9 * NOD_SECONDS, 0.6 * depth);
    }
  });

  let free = 0;
  for (const { time, who } of leanStarts.sort((p, q) => p.time - q.time)) {
    if (time < free) continue;
    const [forward, aside] = dice.pick([[7, 0], [7, 0], [-4, 0], [2, 4], [2, -4]]); // prettier-ignore
    const held = dice.between(1.5, 3.5);
    const lean = (track: Track, start: number, pose: Pose): void => {
      track.play(start, 0.9, () => pose);
      track.play(start + held, 1.2, stand);
    };
    lean(leans[who], time, bent({ forward, aside }));
    // Face to face, the same side of the room is the other side of the body.
    if (dice.chance(0.95))
      lean(leans[1 - who], time + ECHO_DELAY, bent({ forward, aside: -aside }));
    free = time + held + 1.5;
  }
  leans.forEach((track, who) => track.addTo(people[who].poses));
}

/** One dip of the head, `degrees` deep. */
function nod(poses: Pose[], start: number, degrees: number): void {
  const end = Math.min(poses.length, (start + NOD_SECONDS) * FPS);
  for (let frame = Math.ceil(start * FPS); frame < end; frame++) {
    const dip = degrees * DEGREE * Math.sin((Math.PI * (frame / FPS - start)) / NOD_SECONDS) ** 2;
    poses[frame][JOINT.neck * 3] += 0.35 * dip;
    poses[frame][JOINT.head * 3] += 0.65 * dip;
  }
}
