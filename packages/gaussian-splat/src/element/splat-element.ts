import { boundsOf, type Sphere } from '../bounds.js';
import type { Size } from '../cpu/composite.js';
import { readSplats } from '../files/read.js';
import { checkSplats, type Splats } from '../splats.js';
import { addControls, type Move } from './controls.js';
import { Display } from './display.js';
import { cameraOf, limitView, pannedTarget, type Framing, type View } from './orbit.js';
import type { Pose, Subject } from './painter.js';
import { fitToDevice, watchResolution } from './resolution.js';
import { DEFAULTS, readSetting, type Settings } from './settings.js';
import { Shadow } from './shadow.js';

export interface SplatElementEventMap extends HTMLElementEventMap {
  /** `src` has been read. `dropped` splats were not finite. */
  load: CustomEvent<{ count: number; dropped: number }>;
  /** The GPU has finished a frame. */
  render: Event;
  /** The visitor has moved the camera. */
  viewchange: Event;
}

declare global {
  interface HTMLElementTagNameMap {
    'dyad-splat': SplatElement;
  }
}

const NO_BOUNDS: Sphere = { centre: [0, 0, 0], radius: 1 };
const PROPERTIES = ['src', 'alt', 'device', 'splats', 'pose', 'view'] as const;

interface Listening {
  addEventListener<Type extends keyof SplatElementEventMap>(
    type: Type,
    listener: (this: SplatElement, event: SplatElementEventMap[Type]) => unknown,
    options?: boolean | AddEventListenerOptions,
  ): void;
  removeEventListener<Type extends keyof SplatElementEventMap>(
    type: Type,
    listener: (this: SplatElement, event: SplatElementEventMap[Type]) => unknown,
    options?: boolean | EventListenerOptions,
  ): void;
}

// A server has no HTMLElement, and must still be able to import this file.
const Base = (globalThis.HTMLElement ?? Object) as new () => Listening & HTMLElement;

/** `<dyad-splat>`. It uses the GPU only while it is in a document and has something to show. */
export class SplatElement extends Base {
  static readonly observedAttributes = ['src', ...Object.keys(DEFAULTS)];

  readonly #shadow = new Shadow(this);
  readonly #settings: Settings = { ...DEFAULTS };
  #splats?: Splats;
  #bounds = NO_BOUNDS;
  #pose?: Pose;
  /** Where the view departs from the attributes. */
  #moved: Partial<View> = {};
  #device?: GPUDevice;
  #display?: Display;
  #loading?: AbortController;
  #error?: Error;
  /** The file or the GPU has failed, and is not tried again until something changes. */
  #hasGivenUp = false;
  #isReconciling = false;
  #lastSize?: Size;
  #waiting: (() => void)[] = [];

  constructor() {
    super();
    const steer = (view: Partial<View>): void => {
      this.view = view;
      this.dispatchEvent(new Event('viewchange'));
    };
    this.#shadow.apply(this.#settings);
    addControls(this.#shadow.canvas, {
      mode: () => (this.#splats ? this.#settings.controls : 'none'),
      view: () => this.view,
      move: (move) => steer(this.#viewAfter(move)),
      returnTo: (view) => {
        this.resetView();
        steer(view ?? {});
      },
    });
  }

  get src(): string {
    return this.getAttribute('src') ?? '';
  }

  set src(url: string | null | undefined) {
    if (url) this.setAttribute('src', url);
    else this.removeAttribute('src');
  }

  get alt(): string {
    return this.getAttribute('alt') ?? '';
  }

  set alt(text: string | null | undefined) {
    this.setAttribute('alt', text ?? '');
  }

  /** The cloud on show. Setting it takes the place of `src`, and resets the view. */
  get splats(): Splats | undefined {
    return this.#splats;
  }

  set splats(splats: Splats | null | undefined) {
    if (splats) checkSplats(splats);
    // Frameworks set every property, so an absent cloud must not cancel `src`.
    else if (this.src) return;
    this.removeAttribute('src');
    this.#startOver();
    this.#show(splats ?? undefined);
  }

  /** Read at the next frame. After changing its arrays in place, set it again. */
  get pose(): Pose | undefined {
    return this.#pose;
  }

  set pose(pose: Pose | null | undefined) {
    this.#pose = pose ?? undefined;
    this.#invalidate();
  }

  get view(): View {
    const { yaw, pitch, zoom, target = this.#bounds.centre } = this.#settings;
    return limitView({ yaw, pitch, zoom, target, ...this.#moved });
  }

  set view(view: Partial<View> | null | undefined) {
    const limited = limitView({ ...this.view, ...view });
    for (const name of Object.keys(view ?? {}) as (keyof View)[]) {
      Object.assign(this.#moved, { [name]: limited[name] });
    }
    this.#invalidate();
  }

  /** The host's own device, which is never destroyed here. Without one, elements share a device. */
  get device(): GPUDevice | undefined {
    return this.#device;
  }

  set device(device: GPUDevice | null | undefined) {
    if ((device ?? undefined) === this.#device) return;
    this.#device = device ?? undefined;
    this.#tryAgain();
  }

  /** Why nothing is shown. */
  get error(): Error | undefined {
    return this.#error;
  }

  /** Returns to the view that the attributes give. */
  resetView(): void {
    this.#moved = {};
    this.#invalidate();
  }

  /** Resolves when nothing is left to load or draw, whether it went well or not: see `error`. */
  settled(): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      this.#onResize();
      this.#settle();
    });
  }

  /** Empties the element and frees its memory at once. It can be given something else later. */
  dispose(): void {
    this.src = this.pose = undefined;
    this.splats = undefined;
    this.#stop();
  }

  connectedCallback(): void {
    this.#shadow.adoptStyles();
    // What a page set before the element was defined hides the accessors.
    for (const name of PROPERTIES) {
      if (!Object.hasOwn(this, name)) continue;
      const value = this[name];
      Reflect.deleteProperty(this, name);
      Reflect.set(this, name, value);
    }
    this.#tryAgain();
  }

  disconnectedCallback(): void {
    this.#reconcileSoon();
  }

  attributeChangedCallback(
    name: 'src' | keyof Settings,
    before: string | null,
    text: string | null,
  ): void {
    if (name === 'src') {
      if ((text ?? '') !== (before ?? '') || this.#hasGivenUp) this.#startOver();
    } else if (text !== before) {
      Object.assign(this.#settings, { [name]: readSetting(name, text) });
      Reflect.deleteProperty(this.#moved, name);
      this.#shadow.apply(this.#settings);
      this.#invalidate();
    }
  }

  #startOver(): void {
    this.#stopLoading();
    this.#display?.painter?.clear();
    this.#moved = {};
    this.#show(undefined);
    this.#setError(undefined);
    this.#tryAgain();
  }

  #show(splats: Splats | undefined): void {
    this.#splats = splats;
    this.#bounds = splats ? boundsOf(splats) : NO_BOUNDS;
    this.#invalidate();
  }

  #tryAgain(): void {
    if (this.#hasGivenUp) this.#setError(undefined);
    this.#hasGivenUp = false;
    this.#reconcileSoon();
  }

  /** After the running script, so that a move in the DOM, or several changes, cost nothing. */
  #reconcileSoon(): void {
    if (this.#isReconciling) return;
    this.#isReconciling = true;
    queueMicrotask(() => {
      this.#isReconciling = false;
      if (this.isConnected && (this.src || this.#splats) && !this.#hasGivenUp) this.#start();
      else this.#stop();
    });
  }

  #start(): void {
    if (!this.#display || this.#display.hostDevice !== this.#device) {
      const { canvas } = this.#shadow;
      this.#display?.dispose();
      this.#display = new Display(canvas, this.#device, this.#subject(), (error) =>
        this.#giveUp(error),
      );
      watchResolution(canvas, () => this.#onResize(), this.#display.signal);
    }
    if (!this.#splats && !this.#loading) void this.#load();
    this.#settle();
  }

  #stop(): void {
    this.#stopLoading();
    this.#display?.dispose();
    this.#display = undefined;
    this.#settle();
  }

  async #load(): Promise<void> {
    const { signal } = (this.#loading = new AbortController());
    const onProgress = ({ loaded, total }: { loaded: number; total?: number }): void => {
      if (signal.aborted) return;
      this.#shadow.showProgress(total ? loaded / total : undefined);
      this.dispatchEvent(
        new ProgressEvent('progress', { loaded, total, lengthComputable: !!total }),
      );
    };
    this.#shadow.showProgress();
    try {
      const splats = await readSplats(new URL(this.src, this.baseURI), { signal, onProgress });
      if (signal.aborted) return;
      this.#stopLoading();
      this.#show(splats);
      const { count, dropped } = splats;
      this.dispatchEvent(new CustomEvent('load', { detail: { count, dropped } }));
    } catch (error) {
      if (!signal.aborted) this.#giveUp(error);
    }
  }

  #stopLoading(): void {
    this.#loading?.abort();
    this.#loading = undefined;
    this.#shadow.hideProgress();
  }

  #subject(): Subject {
    return {
      frame: (device) => {
        const size = (this.#lastSize = this.#wantedSize());
        if (!this.#splats || size.width === 0 || size.height === 0) return undefined;
        const camera = cameraOf(this.view, this.#framing(fitToDevice(size, device)));
        return { splats: this.#splats, camera, pose: this.#pose };
      },
      onFrame: () => {
        this.#setError(undefined);
        this.dispatchEvent(new Event('render'));
      },
      onError: (error) => this.#report(error),
      onIdle: () => this.#settle(),
    };
  }

  #wantedSize(): Size {
    const { clientWidth, clientHeight } = this.#shadow.canvas;
    const ratio = Math.min(devicePixelRatio, this.#settings['max-pixel-ratio']);
    return { width: Math.round(clientWidth * ratio), height: Math.round(clientHeight * ratio) };
  }

  #onResize(): void {
    const { width, height } = this.#wantedSize();
    if (width !== this.#lastSize?.width || height !== this.#lastSize.height) this.#invalidate();
  }

  #framing(size: Size): Framing {
    const { up, fov } = this.#settings;
    return { ...size, up, fieldOfView: fov, radius: this.#bounds.radius };
  }

  #viewAfter({ yaw = 0, pitch = 0, zoom = 1, pan }: Move): Partial<View> {
    const { view } = this;
    const { width, height } = this.#shadow.canvas;
    return {
      yaw: view.yaw + yaw,
      pitch: view.pitch + pitch,
      zoom: view.zoom * zoom,
      ...(pan && { target: pannedTarget(view, this.#framing({ width, height }), ...pan) }),
    };
  }

  #invalidate(): void {
    this.#display?.painter?.invalidate();
  }

  #giveUp(cause: unknown): void {
    this.#hasGivenUp = true;
    this.#stop();
    this.#report(cause);
  }

  /** Once, though a bad pose may fail every frame. */
  #report(cause: unknown): void {
    const error = cause instanceof Error ? cause : new Error(String(cause));
    if (error.message === this.#error?.message) return;
    this.#setError(error);
    this.dispatchEvent(new ErrorEvent('error', { error, message: error.message }));
  }

  #setError(error: Error | undefined): void {
    if (error !== this.#error) this.#shadow.showError(error);
    this.#error = error;
  }

  #settle(): void {
    if (this.#isReconciling || this.#loading) return;
    if (this.#display && !this.#display.painter?.isIdle) return;
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}

/** Registers the element. On a server, or a second time, it does nothing. */
export function defineSplatElement(name = 'dyad-splat'): void {
  if (typeof customElements === 'undefined' || customElements.get(name)) return;
  // A registry takes each class under one name only.
  customElements.define(name, class extends SplatElement {});
}
