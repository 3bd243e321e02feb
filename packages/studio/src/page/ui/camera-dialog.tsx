import type { RefObject, VNode } from 'preact';
import type { Source } from '../files.js';
import { POSE_MODEL_URL } from '../live/camera.js';
import { FileButton } from './fields.js';

interface Props {
  dialog: RefObject<HTMLDialogElement | null>;
  onAgree(model: Source): void;
}

export function CameraDialog({ dialog, onAgree }: Props): VNode {
  const close = (): void => dialog.current?.close();
  const agree = (model: Source): void => {
    close();
    onAgree(model);
  };
  return (
    <dialog ref={dialog} aria-labelledby="camera-title">
      <h3 id="camera-title">Before the camera starts</h3>
      <p>
        With a camera, person A moves as you do and the agent answers your posture. Google’s
        MediaPipe finds your pose, in this browser, once you start to talk.
      </p>
      <dl>
        <dt>From this site</dt>
        <dd>It downloads MediaPipe’s code, 15 MB.</dd>
        <dt>From Google</dt>
        <dd>
          It downloads one pose model, so Google sees your IP address and this site’s name. With
          your own copy of the file, Google is not contacted.
          <code>{POSE_MODEL_URL.href}</code>
        </dd>
        <dt>Sent</dt>
        <dd>
          No picture, pose or sound. MediaPipe tries to post usage and timing figures to
          odml.pa.googleapis.com every minute, and the studio blocks that.
        </dd>
      </dl>
      <div class="row">
        <button class="button" onClick={close}>
          Not now
        </button>
        <FileButton accept=".task" onFiles={([file]) => agree(file)}>
          Use my own copy
        </FileButton>
        <button class="button primary" onClick={() => agree(POSE_MODEL_URL)}>
          Allow the download
        </button>
      </div>
    </dialog>
  );
}
