import type { StoredFile } from './stored-file.js';
import type { VideoFacts } from './types.js';

/** Two hours at 60 fps. A damaged index may claim billions. */
const MAX_FRAMES = 432_000;

/** Reads an MP4's index alone, wherever in the file that is. Nothing if there is no picture. */
export async function readVideoFacts(file: StoredFile): Promise<VideoFacts | undefined> {
  // Most corpora have no video, and need not wait for this to load.
  const { Input, MP4, CustomSource } = await import('mediabunny');
  const source = new CustomSource({
    getSize: () => file.size,
    read: (start, end) => file.read(start, end - start),
  });
  const input = new Input({ formats: [MP4], source });
  try {
    const track = await input.getPrimaryVideoTrack();
    if (!track) return undefined;
    const [width, height, rotation, { packetCount: frames, averagePacketRate: fps }] =
      await Promise.all([
        track.getCodedWidth(),
        track.getCodedHeight(),
        track.getRotation(),
        track.computePacketStats(MAX_FRAMES),
      ]);
    return width * height > 0 && fps >= 1 && fps <= 240
      ? { width, height, rotation, frames, fps }
      : undefined;
  } catch {
    return undefined;
  } finally {
    input.dispose();
  }
}
