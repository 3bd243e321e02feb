import { useComputed, useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { PEOPLE, type Who } from '../people.js';
import { PEAK_RATE, type Outline } from '../recording.js';
import type { Studio } from '../studio.js';
import { Badge } from './fields.js';
import { clock, percent } from './format.js';
import { barsOf } from './waveform.js';

const BAR_PIXELS = 3;
const TICK_PIXELS = 70;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200];

/** The stretch of time on show. */
interface Span {
  start: number;
  seconds: number;
}

const placeIn = ({ start, seconds }: Span, time: number): string =>
  percent((time - start) / seconds);

/** Live, the last 80 ms for each bar. */
function liveSpan({ seconds: heard }: Outline, bars: number): Span {
  const seconds = (2 * bars) / PEAK_RATE;
  return { start: Math.max(0, heard - seconds), seconds };
}

export function Timeline({ studio }: { studio: Studio }): VNode {
  const [live, take] = [studio.session.value?.outline.value, studio.take.value];
  const tracks = useRef<HTMLDivElement>(null);
  const width = useSignal(600);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => (width.value = entry.contentRect.width));
    observer.observe(tracks.current as Element);
    return () => observer.disconnect();
  }, []);

  const bars = Math.max(1, Math.floor(width.value / BAR_PIXELS));
  const outline = live ?? take?.recording;
  const span = live ? liveSpan(live, bars) : { start: 0, seconds: outline?.seconds ?? 30 };
  const controls = live ? undefined : take?.settings.controls;
  const gestures = (controls?.kind === 'flow' && controls.gestures) || [];
  return (
    <div class="timeline">
      <div class="names" aria-hidden="true">
        <Badge who="a" />
        <Badge who="b" />
      </div>
      <div class="tracks" ref={tracks}>
        <Ruler span={span} width={width.value} />
        {PEOPLE.map((who) => (
          <div key={who} class={`lane ${who}`}>
            {outline && <Voice {...{ outline, who, span, bars }} />}
            {gestures
              .filter((cue) => cue.who === who)
              .map(({ name, at }) => (
                <span key={`${name}${at}`} class="cue" style={{ left: placeIn(span, at) }}>
                  {name}
                </span>
              ))}
          </div>
        ))}
        {live && <div class="playhead" style={{ left: placeIn(span, live.seconds) }} />}
        {!live && outline && <Scrubber studio={studio} seconds={outline.seconds} />}
      </div>
    </div>
  );
}

function Ruler({ span, width }: { span: Span; width: number }): VNode {
  const perPixel = span.seconds / width;
  const gap = TICK_SECONDS.find((seconds) => seconds >= TICK_PIXELS * perPixel) ?? span.seconds;
  const end = span.start + span.seconds - (TICK_PIXELS / 2) * perPixel;
  const ticks: number[] = [];
  for (let time = gap * Math.ceil(span.start / gap); time < end; time += gap) ticks.push(time);
  return (
    <div class="ruler" aria-hidden="true">
      {ticks.map((time) => (
        <span key={time} style={{ left: placeIn(span, time) }}>
          {clock(time).slice(0, -2)}
        </span>
      ))}
    </div>
  );
}

function Voice(props: { outline: Outline; who: Who; span: Span; bars: number }): VNode {
  const { outline, who, span, bars } = props;
  const heights = barsOf(outline.peaks[who], span.start, span.seconds, bars);
  const wave = heights.map((height, bar) => `M${bar + 0.5} ${-height - 0.02}V${height + 0.02}`);
  const x = (time: number): number => ((time - span.start) * bars) / span.seconds;
  const turns = outline.speech[who];
  const talked = turns.reduce((sum, { start, end }) => sum + end - start, 0);
  const activity = turns
    .filter(({ end }) => end > span.start)
    .map(({ start, end }) => `M${x(start)} -2H${x(end)}V2H${x(start)}`);
  return (
    <svg
      role="img"
      aria-label={`${who.toUpperCase()} speaks for ${talked.toFixed(1)} seconds`}
      viewBox={`0 -1.25 ${bars} 2.5`}
      preserveAspectRatio="none"
    >
      <path class="activity" d={activity.join('')} />
      <path class="wave" d={wave.join('')} />
    </svg>
  );
}

function Scrubber({ studio: { player }, seconds }: { studio: Studio; seconds: number }): VNode {
  const time = player.time.value;
  // While it plays, a screen reader would read out every change.
  const spoken = useComputed(() => (player.isPlaying.value ? 'Playing' : clock(player.time.value)));
  return (
    <>
      <input
        type="range"
        aria-label="Time"
        aria-valuetext={spoken.value}
        max={seconds}
        step={0.04}
        value={time}
        onInput={({ currentTarget }) => player.seek(currentTarget.valueAsNumber)}
      />
      <div class="playhead" style={{ left: percent(Math.min(1, time / seconds)) }} />
    </>
  );
}
