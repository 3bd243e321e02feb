// Stands in for a speech-to-speech service. It understands nothing and replies with recorded lines,
// but it takes turns as a real one does, and sends a whole reply's 16-bit PCM long before it has played.
import { encodePcm16, SAMPLE_RATE } from '@dyad/audio';
import { SAMPLE_URL } from '@dyad/starter';

/** B's two long turns in the sample conversation, in seconds. */
const LINES = [
  [11.1, 17.4],
  [22.4, 26.95],
];
const PAUSE_BEFORE_REPLY_MS = 600;
const CHUNK_SAMPLES = 4096;

interface Listener {
  onSpeech(pcm: Uint8Array): void;
  onInterruption(): void;
}

export class VoiceService {
  private timer?: number;
  private userTalks = false;
  private replies = 0;

  private constructor(
    private readonly lines: Float32Array[],
    private readonly listener: Listener,
  ) {}

  static async connect(listener: Listener): Promise<VoiceService> {
    const decoder = new OfflineAudioContext(2, 1, SAMPLE_RATE);
    const sample = await decoder.decodeAudioData(await (await fetch(SAMPLE_URL)).arrayBuffer());
    const voice = sample.getChannelData(1);
    const lines = LINES.map(([start, end]) => voice.slice(start * SAMPLE_RATE, end * SAMPLE_RATE));
    return new VoiceService(lines, listener);
  }

  /** A real service would be sent the microphone, and find this out for itself. */
  hear(userTalks: boolean): void {
    if (userTalks === this.userTalks) return;
    this.userTalks = userTalks;
    this.hush();
    if (userTalks) this.listener.onInterruption();
    else this.timer = window.setTimeout(() => this.reply(), PAUSE_BEFORE_REPLY_MS);
  }

  reply(): void {
    this.hush();
    const line = this.lines[this.replies++ % this.lines.length];
    for (let at = 0; at < line.length; at += CHUNK_SAMPLES)
      this.listener.onSpeech(encodePcm16([line.subarray(at, at + CHUNK_SAMPLES)]));
  }

  /** Calls off a reply that is about to come. */
  hush(): void {
    clearTimeout(this.timer);
  }
}
