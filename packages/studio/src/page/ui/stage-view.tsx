import type { Shot } from '@dyad/avatar';
import { useComputed, useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import type { Camera } from '../live/camera.js';
import type { Studio } from '../studio.js';
import type { Task } from '../tasks.js';
import { Choice, Slot } from './fields.js';
import { Icon } from './icon.js';

const SHOTS: [Shot, string][] = [
  ['both', 'Both'],
  ['full', 'Full'],
  ['a', 'A'],
  ['b', 'B'],
];
/** Degrees round and up. */
const TURNS: Record<string, [number, number] | undefined> = {
  ArrowLeft: [10, 0],
  ArrowRight: [-10, 0],
  ArrowUp: [0, -5],
  ArrowDown: [0, 5],
};
const DEGREES_A_PIXEL = 0.3;

export function StageView({ studio }: { studio: Studio }): VNode {
  const { stage, tasks } = studio;
  const isBlank = useComputed(() => !stage.frame.value).value;
  const camera = studio.session.value?.camera;
  const turn = (round: number, up: number): void => {
    const { shot, orbit } = stage.framing.value;
    const rise = Math.max(-20, Math.min(60, orbit[1] + up));
    stage.framing.value = { shot, orbit: [orbit[0] + round, rise] };
  };
  return (
    <section class="stage" aria-label="Stage">
      <div
        class="picture"
        role="img"
        tabIndex={0}
        aria-label="Two people in conversation. Drag, or press the arrow keys, to walk round them."
        onPointerDown={({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId)}
        onPointerMove={({ currentTarget, pointerId, movementX, movementY }) => {
          if (currentTarget.hasPointerCapture(pointerId))
            turn(-DEGREES_A_PIXEL * movementX, DEGREES_A_PIXEL * movementY);
        }}
        onKeyDown={(event) => {
          const degrees = TURNS[event.key];
          if (!degrees) return;
          event.preventDefault();
          turn(...degrees);
        }}
      >
        <Slot element={stage.canvas} />
      </div>
      <div class="corner">
        <RendererNote studio={studio} />
        <Choice
          label="Shot"
          options={SHOTS}
          value={stage.framing.value.shot}
          onChange={(shot) => (stage.framing.value = { shot, orbit: [0, 0] })}
        />
      </div>
      {camera && <Mirror camera={camera} />}
      <div class={isBlank ? 'messages centred' : 'messages'}>
        <div role="alert">
          {tasks.problem.value && (
            <p class="toast problem">
              <span>{tasks.problem}</span>
              <button
                class="bare"
                aria-label="Dismiss"
                onClick={() => (tasks.problem.value = undefined)}
              >
                <Icon name="close" />
              </button>
            </p>
          )}
        </div>
        <div role="status">
          {tasks.running.value.map((task) => (
            <Progress key={task.kind} task={task} />
          ))}
          <Outdated studio={studio} />
        </div>
      </div>
    </section>
  );
}

function Progress({ task }: { task: Task }): VNode {
  const share = task.progress.value;
  return (
    <p class="toast">
      <span>{task.label}</span>
      <progress
        key={share === undefined}
        aria-label={task.label}
        {...(share && { value: share })}
      />
      {task.kind !== 'a' && task.kind !== 'b' && (
        <button class="bare" onClick={task.cancel}>
          Cancel
        </button>
      )}
    </p>
  );
}

function Outdated({ studio }: { studio: Studio }): VNode | null {
  const { tasks, session, take, isOutdated } = studio;
  if (!isOutdated.value || session.value || tasks.has('files', 'model', 'take', 'live'))
    return null;
  return (
    <p class="toast">
      <span>
        {take.value ? 'This take does not have your changes.' : 'Nothing is animated yet.'}
      </span>
      <button class="bare" onClick={() => studio.animate()}>
        Animate
      </button>
    </p>
  );
}

function RendererNote({ studio }: { studio: Studio }): VNode {
  const advice = studio.stage.renderer.value?.advice;
  const isOpen = useSignal(false);
  if (!advice) return <span />;
  return (
    <div class="note">
      <button
        class="bare"
        aria-expanded={isOpen.value}
        onClick={() => (isOpen.value = !isOpen.value)}
      >
        Drawn without WebGPU
      </button>
      {isOpen.value && (
        <p>
          {advice} Meanwhile the processor draws, so people are coarser while they move. Motion and
          exports are the same.
        </p>
      )}
    </div>
  );
}

function Mirror({ camera }: { camera: Camera }): VNode {
  return (
    <figure class="mirror">
      <Slot element={camera.video} />
      <figcaption>{camera.seesSomeone.value ? 'Following you' : 'Show both shoulders'}</figcaption>
    </figure>
  );
}
