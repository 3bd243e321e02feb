import type { StoredFile } from './stored-file.js';
import type { VideoFacts } from './types.js';

/** Reads an MP4's index alone, wherever in the file that is. */
export async function readVideoFacts(file: StoredFile): Promise<VideoFacts> {
  // Most corpora have no video, and need not wait for this to load.
  const { Input, MP4, CustomSource } = await import('mediabunny');
  const source = new CustomSource({
    getSize: () => file.size,
    read: (start, end) => file.read(start, end - start),
  });
  const input = new Input({ formats: [MP4], source });
  try {
    const track = await input.getPrimaryVideoTrack();
    if (!track) throw new Error('There is no video track.');
    const [width, height, rotation, { averagePacketRate: fps }] = await Promise.all([
      track.getCodedWidth(),
      track.getCodedHeight(),
      track.getRotation(),
      track.computePacketStats(),
    ]);
    if (!(width * height > 0 && fps >= 1 && fps <= 240)) throw new Error('The track is empty.');
    return { width, height, rotation, fps };
  } catch (cause) {
    throw new Error('The video is unreadable or has no picture; download it again.', { cause });
  } finally {
    input.dispose();
  }
}
