import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { Studio } from '../studio.js';
import { CameraDialog } from './camera-dialog.js';
import { FileButton, Panel } from './fields.js';
import { Icon } from './icon.js';

export function SoundPanel({ studio }: { studio: Studio }): VNode {
  const { tracker } = studio;
  const isLive = studio.isLive.value;
  const { name, description } = studio.session.value
    ? { name: 'Your microphone', description: 'You are A, and the agent is B.' }
    : (studio.recording.value ?? { name: 'No recording yet', description: 'Drop one anywhere.' });
  const dialog = useRef<HTMLDialogElement>(null);
  return (
    <Panel title="Conversation">
      <p class="file">
        <strong>{name}</strong>
        <span>{description}</span>
      </p>
      <div class="row even">
        <FileButton
          accept="audio/*,video/*,.flac,.opus,.rttm,.vtt"
          label="Open a recording"
          multiple
          disabled={isLive}
          onFiles={(files) => void studio.open(files)}
        >
          <Icon name="open" /> Open
        </FileButton>
        <button class="button" disabled={isLive} onClick={() => void studio.openSample()}>
          Use the sample
        </button>
      </div>
      <label class="switch">
        Use the camera when I talk
        <input
          type="checkbox"
          role="switch"
          checked={tracker.value !== undefined}
          disabled={isLive}
          onClick={(event) => {
            if (tracker.value) return void (tracker.value = undefined);
            event.preventDefault();
            dialog.current?.showModal();
          }}
        />
      </label>
      <CameraDialog dialog={dialog} onAgree={(model) => studio.chooseTracker(model)} />
    </Panel>
  );
}
