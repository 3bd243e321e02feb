// PersonaPlex's voices: `.pt` files, which it publishes together as `voices.tgz`.
import { parseTar } from 'nanotar';
import type { SavedVoice } from './options.js';
import { MAX_FILE_BYTES } from './read.js';
import { DELAYS, STREAMS } from './streams.js';
import { openTorchFile } from './torch-file.js';

/** The columns of PersonaPlex's ring of delayed tokens. Input n lies in column n mod 4. */
const RING = 4;

/** One `.pt` voice. Nothing in it is run. */
export function readVoice(bytes: Uint8Array): SavedVoice {
  const [embeddings, cache] = ['embeddings', 'cache'].map(openTorchFile(bytes));
  const [frames, width] = [embeddings?.shape[0], embeddings?.shape.at(-1)];
  const isWhole = frames && width && embeddings?.values.length === frames * width;
  if (!isWhole || `${cache?.shape}` !== `1,${STREAMS},${RING}` || !cache) {
    throw new Error(
      'This is not a PersonaPlex voice, which holds "embeddings" and "cache"; give one from voices.tgz, or a clip.',
    );
  }
  if (!embeddings.values.every(Number.isFinite))
    throw new Error('The voice holds NaN or infinite values; download or save it again.');
  // The ring's input n holds frame n of the streams that are not delayed, and n - 1 of the others.
  const frame = (index: number): number[] =>
    DELAYS.map((delay, stream) => cache.values[stream * RING + ((index + delay) % RING)]);
  return {
    embeddings: embeddings.values,
    width,
    frames: Int32Array.of(...frame(frames - 1), ...frame(frames)),
  };
}

/** The voices of a `voices.tgz` by name, such as NATF2. */
export async function readVoices(bytes: Uint8Array): Promise<Map<string, SavedVoice>> {
  const entries = await gunzip(bytes)
    .then(parseTar)
    .catch((cause: unknown) => {
      throw new Error('This is not a whole .tgz of at most 128 MiB; download it again.', { cause });
    });
  const voices = new Map<string, SavedVoice>();
  for (const { name: path, data } of entries) {
    // macOS adds a hidden twin of each file.
    const name = /(?:^|\/)([^./][^/]*)\.pt$/.exec(path)?.[1];
    if (name && data) voices.set(name, readVoice(data));
  }
  return voices;
}

function gunzip(bytes: Uint8Array): Promise<ArrayBuffer> {
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      if ((size += chunk.length) > MAX_FILE_BYTES) throw new Error('The archive is too large.');
      stream.enqueue(chunk);
    },
  });
  const packed = new Blob([new Uint8Array(bytes)]).stream();
  return new Response(
    packed.pipeThrough(new DecompressionStream('gzip')).pipeThrough(limit),
  ).arrayBuffer();
}
