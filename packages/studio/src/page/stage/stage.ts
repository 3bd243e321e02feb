import type { Framing, Moment } from '@dyad/avatar';
import { effect, signal, untracked, type ReadonlySignal } from '@preact/signals';
import { blobOf, type Source } from '../files.js';
import type { Both, Who } from '../people.js';
import { Thread } from '../thread.js';
import type { RendererInfo } from './easels.js';
import { fit, Governor, LADDER, type Size } from './quality.js';
import type { Frame, Painter } from './worker.js';

interface Pace {
  /** The rung to start on, and the finest for a still. */
  first: number;
  finest: number;
  /** By how many rungs a still may be finer than the rest. A driver gives up on a long frame. */
  leap: number;
  /** Milliseconds for a frame. */
  budget: number;
  /** A browser may report the end of a GPU's frame much later than it came, so two overlap. */
  inFlight: number;
}

const PACES: Record<RendererInfo['kind'], Pace> = {
  webgpu: { first: 2, finest: 0, leap: 3, budget: 40, inFlight: 2 },
  cpu: { first: 5, finest: 2, leap: Infinity, budget: 70, inFlight: 1 },
};
/** A picture that has stood for this many milliseconds is drawn once more, finely. */
const SETTLING = 250;
const HISTORY = 60;

/** Keeps a canvas showing `moments`, as finely as the device can keep up with. At rest it draws nothing. */
export class Stage {
  readonly canvas = document.createElement('canvas');
  readonly framing = signal<Required<Framing>>({ shot: 'both', orbit: [0, 0] });
  readonly renderer = signal<RendererInfo>();
  readonly frame = signal<Frame>();
  /** Milliseconds for the latest frames but the fine stills, oldest first. */
  readonly times = signal<number[]>([]);

  private readonly size = signal<Size>();
  private readonly thread = new Thread<Painter>(
    new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' }),
  );
  private readonly observer = new ResizeObserver(([{ contentRect: box }]) => {
    const [width, height] = [box.width, box.height].map((side) => side * devicePixelRatio);
    this.size.value = width * height > 0 ? { width, height } : undefined;
  });
  private readonly unwatch: () => void;
  private readonly life = new AbortController();
  private casting: Promise<unknown>;
  private pace = PACES.cpu;
  private governor = new Governor(this.pace.first, this.pace.budget);
  private sent = 0;
  private inFlight = 0;
  private shown?: { turn: number; rung: number };
  private isStale = false;
  private settling?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly moments: ReadonlySignal<Both<Moment> | undefined>,
    private readonly onError: (error: unknown) => void,
  ) {
    const wanted = new URLSearchParams(location.search).get('renderer');
    this.casting = this.thread
      .call((painter) => painter.open(wanted))
      .then((renderer) => this.adopt(renderer), onError);
    this.observer.observe(this.canvas);
    this.unwatch = effect(() => {
      if (moments.value && this.framing.value && this.size.value)
        untracked(() => this.invalidate());
    });
  }

  /** Avatars are cast in the order asked, however long each takes to download. */
  async cast(who: Who, source: Source): Promise<void> {
    const done = this.casting.then(async () => {
      const avatar = await blobOf(source, this.life.signal);
      const { spacing } = LADDER[this.governor.rung];
      return this.thread.call((painter) => painter.cast(who, avatar, spacing));
    });
    this.casting = done.catch(() => {});
    await done;
    this.invalidate();
  }

  dispose(): void {
    this.life.abort();
    clearTimeout(this.settling);
    this.unwatch();
    this.observer.disconnect();
    this.thread.close();
    this.canvas.getContext('bitmaprenderer')?.transferFromImageBitmap(null);
  }

  private adopt(renderer: RendererInfo): void {
    if (renderer.kind === this.renderer.value?.kind) return;
    this.renderer.value = renderer;
    this.pace = PACES[renderer.kind];
    this.governor = new Governor(this.pace.first, this.pace.budget);
  }

  private invalidate(): void {
    clearTimeout(this.settling);
    this.isStale = this.inFlight >= this.pace.inFlight;
    if (!this.isStale) void this.draw(this.governor.rung);
  }

  private async draw(rung: number): Promise<void> {
    const [moments, box] = [this.moments.value, this.size.value];
    if (!moments || !box) return;
    const { pixels, spacing } = LADDER[rung];
    const turn = this.sent++;
    this.inFlight++;
    const drawn = await this.thread
      .call((painter) => painter.draw(moments, this.framing.value, fit(box, pixels), spacing))
      .catch((error: unknown) => void this.onError(error));
    this.inFlight--;
    if (this.life.signal.aborted) return;
    // A frame that had to make room on the GPU may be overtaken.
    if (drawn && turn > (this.shown?.turn ?? -1)) {
      this.shown = { turn, rung };
      const { bitmap, frame, renderer } = drawn;
      Object.assign(this.canvas, { width: frame.width, height: frame.height });
      this.canvas.getContext('bitmaprenderer')?.transferFromImageBitmap(bitmap);
      this.frame.value = frame;
      if (rung === this.governor.rung) {
        this.times.value = [...this.times.value.slice(1 - HISTORY), frame.milliseconds];
        this.governor.record(frame.milliseconds);
      }
      this.adopt(renderer);
    }
    if (this.isStale) this.invalidate();
    else if (drawn && this.inFlight === 0) this.settle(box);
  }

  /** Draws what is shown again soon, if it could be finer. */
  private settle({ width, height }: Size): void {
    const { rung = 0 } = this.shown ?? {};
    const { pixels, spacing } = LADDER[rung];
    const still = Math.max(this.pace.finest, this.governor.rung - this.pace.leap);
    if (rung <= still || (spacing === 0 && pixels >= width * height)) return;
    this.settling = setTimeout(() => void this.draw(still), SETTLING);
  }
}
