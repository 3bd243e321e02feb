import { render } from 'preact';
import { Studio } from './studio.js';
import { App } from './ui/app.js';

const root = document.getElementById('studio') as HTMLElement;

function mount(): void {
  const studio = new Studio();
  render(<App studio={studio} />, root);
  const warn = (event: Event): void => {
    if (studio.wouldLoseWork) event.preventDefault();
  };
  addEventListener('beforeunload', warn);
  // A page that the browser keeps for its back button must not keep the microphone or the GPU.
  const dispose = (): void => {
    removeEventListener('beforeunload', warn);
    render(null, root);
    studio.dispose();
  };
  addEventListener('pagehide', dispose, { once: true });
}

mount();
addEventListener('pageshow', ({ persisted }) => persisted && mount());
