import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import type { Source } from '../files.js';
import { STARTERS, type DyaPlexControls } from '../settings.js';
import type { Studio } from '../studio.js';
import { Choice, FileButton, Panel, Slider } from './fields.js';
import { FlowFields } from './flow-fields.js';
import { Icon } from './icon.js';

const MODELS: [Source, string][] = [
  [STARTERS.dyaplex, 'DyaPlex'],
  [STARTERS.flow, 'Flow'],
];
const MAX_SEED = 2 ** 31 - 1;

export function ModelPanel({ studio }: { studio: Studio }): VNode {
  const { model, controls, seed = 0 } = studio.settings.value ?? {};
  const isLive = studio.isLive.value;
  const typed = useSignal<string>();
  const isFixed = isLive || !controls;
  return (
    <Panel title="Model">
      <div class="row">
        <Choice
          label="Model"
          options={MODELS}
          value={model}
          disabled={isLive}
          onChange={(chosen) => void studio.chooseModel(chosen)}
        />
        <FileButton
          accept=".safetensors"
          label="Your own checkpoint"
          disabled={isLive}
          onFiles={([file]) => void studio.chooseModel(file)}
        >
          Your own
        </FileButton>
      </div>
      <p class="file">
        <strong>{model instanceof File ? model.name : 'Starter weights'}</strong>
        {!(model instanceof File) && <span>Not trained on real conversations.</span>}
      </p>
      <div class="row">
        <label class="field">
          Seed
          <input
            type="number"
            required
            min={0}
            max={MAX_SEED}
            value={typed.value ?? seed}
            disabled={isFixed}
            onInput={({ currentTarget }) => (typed.value = currentTarget.value)}
            onChange={({ currentTarget }) => {
              if (!currentTarget.reportValidity()) return;
              studio.direct({ seed: currentTarget.valueAsNumber });
              typed.value = undefined;
            }}
            onBlur={() => (typed.value = undefined)}
          />
        </label>
        <button
          class="button square"
          aria-label="Random seed"
          disabled={isFixed}
          onClick={() => studio.direct({ seed: Math.floor(1e5 * Math.random()) })}
        >
          <Icon name="dice" />
        </button>
      </div>
      {controls?.kind === 'dyaplex' && <DyaPlexFields {...{ studio, controls, isLive }} />}
      {controls?.kind === 'flow' && <FlowFields {...{ studio, controls }} />}
    </Panel>
  );
}

function DyaPlexFields(props: {
  studio: Studio;
  controls: DyaPlexControls;
  isLive: boolean;
}): VNode {
  const { studio, controls, isLive } = props;
  return (
    <>
      <Slider
        label="Temperature"
        range={[0, 1.5, 0.05]}
        value={controls.temperature}
        disabled={isLive}
        onChange={(temperature) => studio.direct({ controls: { ...controls, temperature } })}
      />
      <Slider
        label="Intensity"
        range={[0, 1, 0.05]}
        value={controls.intensity}
        onChange={(intensity) => studio.direct({ controls: { ...controls, intensity } })}
      />
    </>
  );
}
