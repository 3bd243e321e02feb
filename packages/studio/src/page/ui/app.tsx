import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import mark from '../mark.svg';
import type { Studio } from '../studio.js';
import { ExportPanel } from './export-panel.js';
import { Icon } from './icon.js';
import { AttentionPanel } from './attention-panel.js';
import { ModelPanel } from './model-panel.js';
import { PeoplePanel } from './people-panel.js';
import { SoundPanel } from './sound-panel.js';
import { SpeedPanel } from './speed-panel.js';
import { StageView } from './stage-view.js';
import { Transport } from './transport.js';

export function App({ studio }: { studio: Studio }): VNode {
  const isHovering = useSignal(false);

  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const takesSpace = (event.target as Element).closest(
        'button, select, dialog, input:not([type=range])',
      );
      if (event.key !== ' ' || takesSpace || studio.isLive.value) return;
      event.preventDefault();
      studio.player.toggle();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, [studio]);

  return (
    <div
      class="app"
      onDragOver={(event) => {
        event.preventDefault();
        isHovering.value = event.dataTransfer?.types.includes('Files') ?? false;
      }}
      onDragLeave={({ relatedTarget }) => (isHovering.value = relatedTarget !== null)}
      onDrop={(event) => {
        event.preventDefault();
        isHovering.value = false;
        void studio.open(Array.from(event.dataTransfer?.files ?? []));
      }}
    >
      <header>
        <h1>
          <img src={mark} alt="" /> dyad <span>studio</span>
        </h1>
        <p>Your sound and files stay in this browser.</p>
        <a href="credits.txt" target="_blank">
          Credits
        </a>
      </header>
      <main>
        <StageView studio={studio} />
        <Transport studio={studio} />
      </main>
      <aside class="inputs" aria-label="Direction">
        <SoundPanel studio={studio} />
        <ModelPanel studio={studio} />
        <PeoplePanel studio={studio} />
      </aside>
      <aside class="outputs" aria-label="Results">
        <AttentionPanel studio={studio} />
        <SpeedPanel studio={studio} />
        <ExportPanel studio={studio} />
      </aside>
      {isHovering.value && (
        <div class="drop">
          <Icon name="open" />
          Drop a recording, an avatar or a checkpoint
        </div>
      )}
    </div>
  );
}
