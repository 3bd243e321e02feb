// Where in the speech B's tokens look (DyaPlex, Figure 5).
import { animate, type SpeechAttention } from '@dyad/dyaplex';
import { mean } from '../starter/measure.js';
import { readOpening, withModel } from './models.js';

/** [clips, frames], as B is generated beside the real A. Frames before the window fills are left out. */
export function traceAttention(
  checkpoint: string,
  folders: string[],
  seconds: number,
): Promise<SpeechAttention[][]> {
  return withModel(checkpoint, async (model) => {
    const clips = [];
    for (const folder of folders) {
      const { a, b } = await readOpening(folder, seconds);
      const frames: SpeechAttention[] = [];
      await animate(
        model,
        { a: a.audio, b: b.audio },
        {
          partner: a.motion,
          attention: true,
          onStep: ({ attention }) => attention && frames.push(attention),
        },
      );
      clips.push(frames.slice(model.config.tower.speechWindow - 1));
    }
    return clips;
  });
}

/** [blocks × heads, window]: each head's mean share of attention by the speech's age. */
export function sharesByHead(frames: SpeechAttention[]): number[][] {
  const [{ blocks, heads, window }] = frames;
  return Array.from({ length: blocks * heads }, (_, head) =>
    Array.from({ length: window }, (_, age) =>
      mean(frames.map(({ weights }) => weights[head * window + age])),
    ),
  );
}

/** [window]: the same over all heads. */
export function sharesByAge(frames: SpeechAttention[]): number[] {
  const heads = sharesByHead(frames);
  return heads[0].map((_, age) => mean(heads.map((shares) => shares[age])));
}
