// Voice activity allows for a partner who leaks into the microphone from across a table. What a
// canceller leaves of a loudspeaker's echo comes far later, and would have the agent interrupt itself.
import type { Voices } from '@dyad/speech';
import type { Talking } from './messages.js';

/** Echo may be this many hops late, 0.4 s, as from a wireless loudspeaker. */
const MEMORY = 20;
/** Decibels of the echo relative to the agent's voice, and the most that they move in a hop. */
const ECHO = { strongest: -15, weakest: -60, rise: 0.5, fall: 0.25, margin: 6 };
/** Sound this far under the microphone's recent peak is the room after an echo, and begins nothing. */
const FADED = 10;

/** Lets the user begin to talk only with a sound that is too loud to be the agent's echo. */
export class EchoGate {
  private readonly recent = { a: [] as number[], b: [] as number[] };
  /** The strongest is presumed until the agent has been heard. */
  private echo = ECHO.strongest;
  private open = false;

  /** Takes a hop and whose voices are active in it. Returns who is really talking. */
  pass(hop: Voices, active: Talking): Talking {
    // The loudest of each voice's recent hops.
    const [user, agent] = (['a', 'b'] as const).map((who) => {
      const levels = this.recent[who];
      if (levels.push(level(hop[who])) > MEMORY) levels.shift();
      return Math.max(...levels);
    });
    const threshold = Math.max(agent + this.echo + ECHO.margin, user - FADED);
    this.open = active.a && (this.open || level(hop.a) > threshold);
    if (active.b && !this.open) {
      const moved = this.echo + (user - agent > this.echo ? ECHO.rise : -ECHO.fall);
      this.echo = Math.min(ECHO.strongest, Math.max(ECHO.weakest, moved));
    }
    return { a: this.open, b: active.b };
  }
}

/** In decibels, and finite in digital silence. */
function level(samples: Float32Array): number {
  return 10 * Math.log10(samples.reduce((sum, sample) => sum + sample * sample, 1e-20));
}
