import { useComputed } from '@preact/signals';
import type { VNode } from 'preact';
import type { Session } from '../live/session.js';
import type { Studio } from '../studio.js';
import { clock } from './format.js';
import { Icon } from './icon.js';
import { Timeline } from './timeline.js';

export function Transport({ studio }: { studio: Studio }): VNode {
  const { player } = studio;
  const [session, take] = [studio.session.value, studio.take.value];
  const time = useComputed(() =>
    clock(studio.session.value?.outline.value.seconds ?? player.time.value),
  );
  const isPlaying = player.isPlaying.value;
  const isLive = studio.isLive.value;
  return (
    <section class="transport" aria-label="Timeline">
      <div class="row">
        {session ? (
          <span class="on-air">Live</span>
        ) : (
          <button
            class="round"
            aria-label={isPlaying ? 'Pause' : 'Play'}
            disabled={!take || isLive}
            onClick={() => player.toggle()}
          >
            <Icon name={isPlaying ? 'pause' : 'play'} />
          </button>
        )}
        <p class="clock">
          {time} {take && !session && <span>/ {clock(take.recording.seconds)}</span>}
        </p>
        {session && <Floor session={session} />}
        <div class="actions">
          {session && (
            <button class="button" onClick={() => session.speak()}>
              <Icon name="speech" /> Let the agent speak
            </button>
          )}
          <button
            class="button primary"
            onClick={() => (isLive ? studio.stopTalking() : void studio.talk())}
          >
            <Icon name={isLive ? 'stop' : 'microphone'} /> {isLive ? 'Stop' : 'Talk to the agent'}
          </button>
        </div>
      </div>
      <Timeline studio={studio} />
    </section>
  );
}

/** Who has the floor. It is not announced, since a screen reader would talk into the microphone. */
function Floor({ session }: { session: Session }): VNode {
  const [{ a, b }, cutOff] = [session.talking.value, session.cutOff.value];
  const state = a ? 'You are talking' : b ? 'The agent is talking' : 'The agent is listening';
  return (
    <p class="floor">
      {state}
      {cutOff > 0 && <span>You cut in, and {cutOff.toFixed(1)} s went unsaid</span>}
    </p>
  );
}
