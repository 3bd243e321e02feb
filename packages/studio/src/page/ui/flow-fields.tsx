import { GESTURE_NAMES, namedGesture, type GestureName } from '@dyad/flow-dit';
import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { PEOPLE, type Who } from '../people.js';
import type { Cue, FlowControls } from '../settings.js';
import type { Studio } from '../studio.js';
import { Badge, Choice, Slider } from './fields.js';
import { clock } from './format.js';
import { Icon } from './icon.js';

const CURVES = [
  ['expressivity', 'Expressivity', 0],
  ['arousal', 'Arousal', -1],
  ['valence', 'Valence', -1],
] as const;

export function FlowFields({
  studio,
  controls,
}: {
  studio: Studio;
  controls: FlowControls;
}): VNode {
  const set = (change: Partial<FlowControls>): void =>
    studio.direct({ controls: { ...controls, ...change } });
  return (
    <>
      {CURVES.map(([name, label, least]) => {
        const values = controls[name];
        return (
          values &&
          PEOPLE.map((who) => (
            <Slider
              key={name + who}
              {...{ label, who }}
              range={[least, 1, 0.05]}
              value={values[who]}
              onChange={(value) => set({ [name]: { ...values, [who]: value } })}
            />
          ))
        );
      })}
      <div class="row even wide">
        {controls.guidance !== undefined && (
          <Slider
            label="Guidance"
            range={[1, 4, 0.1]}
            value={controls.guidance}
            onChange={(guidance) => set({ guidance })}
          />
        )}
        <Slider
          label="Steps"
          range={[1, Math.max(50, controls.steps), 1]}
          value={controls.steps}
          onChange={(steps) => set({ steps })}
        />
      </div>
      {controls.gestures && (
        <Gestures
          studio={studio}
          cues={controls.gestures}
          onChange={(gestures) => set({ gestures })}
        />
      )}
    </>
  );
}

function Gestures(props: { studio: Studio; cues: Cue[]; onChange(cues: Cue[]): void }): VNode {
  const { studio, cues, onChange } = props;
  const who = useSignal<Who>('b');
  const add = (name: GestureName): void => {
    const { frames, fps } = namedGesture(name);
    const latest = (studio.recording.value?.seconds ?? 0) - frames / fps;
    const at = Math.max(0, Math.min(latest, studio.player.time.value));
    onChange([...cues, { who: who.value, name, at }].sort((one, other) => one.at - other.at));
  };
  return (
    <>
      <div class="row">
        <p class="field">Gesture at the playhead</p>
        <Choice
          label="Who gestures"
          options={PEOPLE.map((one) => [one, one.toUpperCase()])}
          value={who.value}
          onChange={(one) => (who.value = one)}
        />
      </div>
      <div class="row even">
        {GESTURE_NAMES.map((name) => (
          <button
            key={name}
            class="button small"
            aria-label={`Add a ${name}`}
            onClick={() => add(name)}
          >
            {name}
          </button>
        ))}
      </div>
      {cues.map((cue, i) => (
        <p key={i} class="row listed">
          <Badge who={cue.who} />
          <span class="field">
            {cue.name} at {clock(cue.at)}
          </span>
          <button
            class="bare"
            aria-label={`Remove the ${cue.name} at ${clock(cue.at)}`}
            onClick={() => onChange(cues.filter((other) => other !== cue))}
          >
            <Icon name="close" />
          </button>
        </p>
      ))}
    </>
  );
}
