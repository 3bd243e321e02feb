// What is inside the element: a canvas, a progress bar, and room for a message.
import { KEY_HELP } from './controls.js';
import type { Settings } from './settings.js';

const STYLES = `
:host { display: block; position: relative; width: 100%; aspect-ratio: 4 / 3; overflow: hidden; }
:host([hidden]), [hidden] { display: none !important; }
canvas, div { position: absolute; inset: 0; width: 100%; height: 100%; }
canvas { outline-offset: -2px; user-select: none; -webkit-user-select: none; }
canvas[tabindex] { cursor: grab; touch-action: pan-y; }
canvas[tabindex]:active { cursor: grabbing; }
canvas.greedy { touch-action: none; }
progress { position: absolute; left: 25%; top: 50%; width: 50%; pointer-events: none; }
div { display: grid; place-items: center; overflow: auto; }
p { margin: 0; padding: 1em; overflow-wrap: anywhere; text-align: center; color: CanvasText; background: Canvas; }
`;

export class Shadow {
  readonly canvas = document.createElement('canvas');
  private readonly progress = document.createElement('progress');
  private readonly cover = document.createElement('div');
  private readonly message = document.createElement('p');
  private readonly root: ShadowRoot;

  // Built without markup or a style tag, which a strict Content-Security-Policy would refuse.
  constructor(host: HTMLElement) {
    const { canvas, progress, cover, message } = this;
    const root = (this.root = host.attachShadow({ mode: 'open', delegatesFocus: true }));
    for (const [name, node] of Object.entries({ canvas, progress, message })) node.part.add(name);
    const fallback = Object.assign(document.createElement('slot'), { name: 'fallback' });
    fallback.append(message);
    cover.append(fallback);
    root.append(canvas, progress, cover);
    message.role = 'alert';
    progress.ariaLabel = 'Loading';
    progress.hidden = cover.hidden = true;
  }

  /** A sheet belongs to one document, and is dropped when the element moves to another. */
  adoptStyles(): void {
    const view = this.root.ownerDocument.defaultView;
    if (!view || this.root.adoptedStyleSheets.length > 0) return;
    const styles = new view.CSSStyleSheet();
    styles.replaceSync(STYLES);
    this.root.adoptedStyleSheets = [styles];
  }

  apply({ alt, background, controls }: Settings): void {
    const { canvas } = this;
    const isStill = controls === 'none';
    canvas.style.backgroundColor = background;
    canvas.className = controls;
    canvas.ariaLabel = alt;
    // Screen readers keep the arrow keys for themselves, except in an application.
    canvas.role = isStill ? 'img' : 'application';
    canvas.ariaRoleDescription = isStill ? null : '3D viewer';
    canvas.ariaDescription = isStill ? null : KEY_HELP;
    if (isStill) canvas.removeAttribute('tabindex');
    else canvas.tabIndex = 0;
  }

  /** `share` is from 0 to 1, or absent while the size is unknown. */
  showProgress(share?: number): void {
    this.progress.hidden = false;
    if (share === undefined) this.progress.removeAttribute('value');
    else this.progress.value = share;
  }

  hideProgress(): void {
    this.progress.hidden = true;
  }

  showError(error: Error | undefined): void {
    this.cover.hidden = !error;
    this.message.textContent = error?.message ?? '';
    this.canvas.style.visibility = error ? 'hidden' : '';
  }
}
