import { SAMPLE_RATE, type Interval } from '@dyad/audio';
import { readVoice, type Recording } from '../recording.js';

/** Seconds. A longer pause ends a line, and a shorter line is only a murmur. */
const [PAUSE, SHORTEST, MARGIN] = [0.6, 1.5, 0.15];

/** What B says in a recording, a turn at a time. */
export function linesOf({ speech, voices }: Recording): Promise<Float32Array[]> {
  const turns: Interval[] = [];
  for (const { start, end } of speech.b) {
    const last = turns.at(-1);
    if (last && start - last.end < PAUSE) last.end = end;
    else turns.push({ start, end });
  }
  const sampleAt = (seconds: number): number => Math.max(0, Math.round(seconds * SAMPLE_RATE));
  return Promise.all(
    turns
      .filter(({ start, end }) => end - start >= SHORTEST)
      .map(({ start, end }) =>
        readVoice(voices.b, sampleAt(start - MARGIN), sampleAt(end + MARGIN)),
      ),
  );
}
