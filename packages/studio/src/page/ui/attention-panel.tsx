import { useComputed, useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Studio } from '../studio.js';
import { ATTENTION_STEPS as SIZE, STEP_SECONDS } from '../take.js';
import { attentionMap, colourMap } from './attention-map.js';
import { Panel } from './fields.js';
import { clock } from './format.js';

export function AttentionPanel({ studio }: { studio: Studio }): VNode {
  const { session, take, player } = studio;
  const steps = (session.value?.trace.value ?? take.value?.trace)?.attention ?? [];
  const playing = useComputed(() => Math.floor(player.time.value / STEP_SECONDS) + 1).value;
  const first = Math.max(0, Math.min(steps.length, session.value ? Infinity : playing) - SIZE);
  const blocks = steps.at(0)?.blocks ?? 0;
  const chosen = useSignal(-1);
  const block = chosen.value >= 0 && chosen.value < blocks ? chosen.value : undefined;

  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const image = new ImageData(colourMap(attentionMap(steps, first, SIZE, block)), SIZE);
    canvas.current?.getContext('2d')?.putImageData(image, 0, 0);
  }, [steps, steps.length, first, block]);

  return (
    <Panel title="Cross-attention">
      <figure class="attention">
        <div class="map">
          <canvas
            ref={canvas}
            width={SIZE}
            height={SIZE}
            role="img"
            aria-label="How much each frame of B’s motion attends to each frame of speech"
          />
          {blocks > 0 ? (
            <svg viewBox="0 0 100 100" aria-hidden="true">
              <path d="M0 0L100 100" />
              <text x="96" y="8" text-anchor="end">
                speech →
              </text>
              <text x="4" y="95.5">
                ↓ motion
              </text>
            </svg>
          ) : (
            <p>
              {take.value && !session.value && 'Only DyaPlex attends to speech frame by frame.'}
            </p>
          )}
        </div>
        <figcaption hidden={blocks === 0}>
          What B’s motion listens to, from {clock(first * STEP_SECONDS)} to{' '}
          {clock((first + SIZE) * STEP_SECONDS)}. The dotted line is the present.
        </figcaption>
      </figure>
      <label class="field">
        Block
        <select
          disabled={blocks === 0}
          value={block ?? -1}
          onChange={({ currentTarget }) => (chosen.value = Number(currentTarget.value))}
        >
          <option value={-1}>Mean of all</option>
          {Array.from({ length: blocks }, (_, i) => (
            <option key={i} value={i}>
              {i + 1} of {blocks}
            </option>
          ))}
        </select>
      </label>
    </Panel>
  );
}
