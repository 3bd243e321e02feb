import { signal } from '@preact/signals';
import type { Recording } from './recording.js';

/** Plays a recording. Its clock is the sound's, so that bodies never drift from voices. */
export class Player {
  readonly time = signal(0);
  readonly isPlaying = signal(false);
  private readonly audio = new Audio();
  private recording?: Recording;
  private request = 0;

  constructor(private readonly onError: (error: unknown) => void) {
    this.audio.onplay = () => this.tick();
    this.audio.onpause = () => this.tick();
  }

  /** The same recording again plays on undisturbed. */
  load(recording?: Recording): void {
    if (recording === this.recording) return;
    this.recording = recording;
    URL.revokeObjectURL(this.audio.src);
    if (recording) this.audio.src = URL.createObjectURL(recording.mix);
    else this.audio.removeAttribute('src');
    this.audio.load();
    this.tick();
  }

  toggle(): void {
    if (!this.recording) return;
    if (!this.audio.paused) return this.pause();
    this.audio.play().catch((error: Error) => error.name === 'AbortError' || this.onError(error));
  }

  pause(): void {
    this.audio.pause();
  }

  seek(seconds: number): void {
    this.audio.currentTime = this.time.value = seconds;
  }

  dispose(): void {
    this.load();
    this.audio.onplay = this.audio.onpause = null;
  }

  private tick(): void {
    cancelAnimationFrame(this.request);
    this.time.value = this.audio.currentTime;
    this.isPlaying.value = !this.audio.paused;
    if (!this.audio.paused) this.request = requestAnimationFrame(() => this.tick());
  }
}
