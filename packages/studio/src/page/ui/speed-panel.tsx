import type { VNode } from 'preact';
import type { Studio } from '../studio.js';
import { Panel } from './fields.js';

const ms = (milliseconds: number): string =>
  `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;

export function SpeedPanel({ studio }: { studio: Studio }): VNode {
  const { stage } = studio;
  const session = studio.session.value;
  const trace = session?.trace.value ?? studio.take.value?.trace;
  const [frame, times] = [stage.frame.value, stage.times.value];
  const slowest = Math.max(...times);
  const bars = times.map(
    (time, i) => `M${i + 0.5 - times.length} 1v${-Math.max(0.04, time / slowest)}`,
  );
  const figures = {
    Renderer: stage.renderer.value?.name,
    Picture: frame && `${frame.width} × ${frame.height}`,
    Splats: frame?.splats.toLocaleString('en'),
    'Model, per 80 ms':
      trace && `${ms(trace.milliseconds)} on ${trace.device.kind === 'wasm' ? 'WASM' : 'WebGPU'}`,
    ...(session && {
      'Sound to pose': ms(1000 * session.delay.value),
      'Sound skipped': `${session.skipped.value.toFixed(1)} s`,
    }),
  };
  return (
    <Panel title="Frame time">
      <div class="row frame-time">
        <strong>{frame ? ms(frame.milliseconds) : '–'}</strong>
        <svg viewBox="-60 0 60 1" preserveAspectRatio="none" aria-hidden="true">
          <path d={bars.join('')} />
        </svg>
      </div>
      <dl class="figures">
        {Object.entries(figures).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value ?? '–'}</dd>
          </div>
        ))}
      </dl>
    </Panel>
  );
}
