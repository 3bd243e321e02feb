import type { VNode } from 'preact';
import type { Format } from '../jobs/export.js';
import type { Studio } from '../studio.js';
import { Panel } from './fields.js';
import { Icon } from './icon.js';

const FORMATS: [Format, name: string, use: string][] = [
  ['glb', 'glTF', 'The whole scene'],
  ['bvh', 'BVH', 'Motion capture'],
  ['vrma', 'VRMA', 'Any VRM avatar'],
  ['npz', 'npz', 'SMPL-X arrays'],
];

export function ExportPanel({ studio }: { studio: Studio }): VNode {
  // An export just after a change would be expected to have it.
  const isChanging = studio.isLive.value || studio.tasks.has('files', 'model', 'take', 'a', 'b');
  const isReady = studio.take.value && !isChanging;
  return (
    <Panel title="Export">
      <div class="exports">
        {FORMATS.map(([format, name, use]) => (
          <button
            key={format}
            class="button"
            disabled={!isReady}
            onClick={() => void studio.export(format)}
          >
            {name} <Icon name="save" />
            <span>{use}</span>
          </button>
        ))}
      </div>
    </Panel>
  );
}
