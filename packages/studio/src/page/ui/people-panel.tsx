import type { VNode } from 'preact';
import { PEOPLE } from '../people.js';
import { DEFAULT_AVATARS, type Studio } from '../studio.js';
import { Badge, FileButton, Panel } from './fields.js';
import { Icon } from './icon.js';

export function PeoplePanel({ studio }: { studio: Studio }): VNode {
  return (
    <Panel title="People">
      {PEOPLE.map((who) => {
        const [avatar, name] = [studio.avatars.value[who], who.toUpperCase()];
        return (
          <div key={who} class="row">
            <Badge who={who} />
            <p class="file">
              <span>{avatar instanceof File ? avatar.name : 'Default person'}</span>
            </p>
            {avatar instanceof File && (
              <button
                class="bare"
                aria-label={`Back to the default for ${name}`}
                onClick={() => void studio.chooseAvatar(who, DEFAULT_AVATARS[who])}
              >
                <Icon name="close" />
              </button>
            )}
            <FileButton
              accept=".glb,.vrm"
              label={`Replace ${name} with a .glb or .vrm`}
              onFiles={([file]) => void studio.chooseAvatar(who, file)}
            >
              Replace
            </FileButton>
          </div>
        );
      })}
    </Panel>
  );
}
