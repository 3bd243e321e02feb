import type { Interval } from '@dyad/audio';
import { type Motion, readNpz } from '@dyad/smplx';
import { seamlessRate } from './frame-rate.js';
import type { RecordingError } from './problems.js';
import { StoredRecording, type Tracks } from './recording.js';
import { Notes } from './seamless-json.js';
import type { StoredFile } from './stored-file.js';
import type { Annotation, ReadOptions, Utterance, VideoFacts } from './types.js';
import { readVideoFacts } from './video.js';

export interface SeamlessFiles extends Tracks {
  notes?: StoredFile;
  video?: StoredFile;
}

/** Words this long after the last voice activity show that its detector gave up. */
const UNHEARD_SECONDS = 30;

export class SeamlessRecording extends StoredRecording<SeamlessFiles> {
  #partner?: SeamlessRecording;

  /** Each one's sound is then a second witness to the other's frame rate. */
  pairWith(partner: SeamlessRecording): void {
    [this.#partner, partner.#partner] = [partner, this];
  }

  protected async readMotion(file: StoredFile, { up, hands }: ReadOptions): Promise<Motion> {
    // The axes are known, so a badly tracked pose is not asked about them.
    const motion = readNpz(await file.bytes(), { up: up ?? '-y', hands });
    const seconds = await this.seconds();
    const fps = seamlessRate({
      frames: motion.frames,
      vendor: this.id.split('_')[0],
      seconds: [seconds, (await this.#partner?.seconds()) ?? 0],
      video: await this.video(),
    });
    if (fps) return { ...motion, fps };
    throw new Error(
      `The frame rate is unknown: ${motion.frames} frames in ${seconds.toFixed(2)} s of audio fit no camera. Put the video beside it.`,
    );
  }

  override async video(): Promise<VideoFacts | undefined> {
    return this.files.video && readVideoFacts(this.files.video);
  }

  override transcript(): Promise<Utterance[] | undefined> {
    return this.fromNotes((notes) => notes.transcript);
  }

  override voiceActivity(): Promise<Interval[] | undefined> {
    return this.fromNotes((notes) => notes.voiceActivity);
  }

  override async annotations(): Promise<Record<string, Annotation[]>> {
    return (await this.fromNotes((notes) => notes.annotations)) ?? {};
  }

  override async oddities(): Promise<string[]> {
    const found = await super.oddities();
    if (!this.files.notes)
      found.push('The .json is missing, so there is no transcript or voice activity.');
    const gap = await this.fromNotes(gapInVoiceActivity).catch(
      ({ reason }: RecordingError) => reason,
    );
    if (gap && !found.includes(gap)) found.push(gap);
    if (this.files.video && !(await this.video()))
      found.push('The video is unreadable or has no picture, so its aspect ratio is unknown.');
    return found;
  }

  private fromNotes<T>(pick: (notes: Notes) => T): Promise<T | undefined> {
    return this.optional(this.files.notes, (text) => pick(new Notes(text)));
  }
}

function gapInVoiceActivity({ transcript = [], voiceActivity = [] }: Notes): string | undefined {
  const lastEnd = (spans: Partial<Interval>[]): number =>
    spans.reduce((last, { end = 0 }) => Math.max(last, end), 0);
  const [heard, said] = [lastEnd(voiceActivity), lastEnd(transcript.flatMap(({ words }) => words))];
  if (heard === 0 && said > 0) return 'The voice activity is empty, though there are words.';
  if (said - heard <= UNHEARD_SECONDS) return undefined;
  return `The voice activity stops at ${heard.toFixed(0)} s, though words go on to ${said.toFixed(0)} s.`;
}
