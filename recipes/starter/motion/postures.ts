// Postures that two people fall into together. They are held for seconds and change at times that
// have nothing to do with speech, so only watching the partner tells which one to take.
import type { Dice } from '../dice.js';
import { bent, type Bend } from './bend.js';
import { FPS, HEAD, SPINE, type Pose } from './pose.js';
import { ECHO_DELAY } from './responses.js';
import { Track } from './track.js';

/** As the first person holds them. The second holds their mirror image. */
const POSTURES: Bend[] = [{}, { aside: 7 }, { aside: -7 }, { turn: 15 }, { turn: -15 }];
const SHIFT_SECONDS = 1.1;

export function addPostures(people: Pose[][], dice: Dice): void {
  const tracks = people.map(() => new Track([...SPINE, ...HEAD]));
  const take = (who: number, time: number, { aside = 0, turn = 0 }: Bend): void => {
    const side = who ? -1 : 1;
    const pose = bent({ aside: side * aside, turn: side * turn });
    tracks[who].play(time, SHIFT_SECONDS, () => pose);
  };

  let shared = dice.pick(POSTURES);
  for (const who of [0, 1]) take(who, -SHIFT_SECONDS, shared);
  for (let time = dice.between(0, 4); time < people[0].length / FPS; time += dice.between(3, 7)) {
    const leader = dice.pick([0, 1]);
    const offered = dice.pick(POSTURES.filter((posture) => posture !== shared));
    take(leader, time, offered);
    // Without late answers, a model that missed the moment would never learn to catch up.
    const isPrompt = dice.chance(0.5);
    time += isPrompt ? ECHO_DELAY : dice.between(1, 2.5);
    const isTaken = isPrompt || dice.chance(0.6);
    if (isTaken) shared = offered;
    take(isTaken ? 1 - leader : leader, time, shared);
  }
  tracks.forEach((track, who) => track.addTo(people[who]));
}
