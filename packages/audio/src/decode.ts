import { toByteFile, type ByteFile } from './decode/bytes.js';
import { collect, openByteFile, type AudioClip } from './decode/open.js';
import type { AudioSource } from './decode/source.js';

export type { AudioClip, AudioSource, ByteFile };
type Encoded = Uint8Array | ArrayBuffer | Blob | ByteFile;
export { EmptyAudioError, MAX_HOURS, UnknownFormatError } from './decode/source.js';
export { decodeVoices, type NamedAudio, type Voices } from './decode/voices.js';

/** Opens WAV, FLAC, MP3, Ogg Vorbis or Ogg Opus for streaming. A `File` is never held whole. */
export function openEncodedAudio(data: Encoded): Promise<AudioSource> {
  return openByteFile(toByteFile(data));
}

/** Decodes a whole file, at its own sample rate unless another is given. */
export async function decodeAudio(data: Encoded, sampleRate?: number): Promise<AudioClip> {
  const source = await openEncodedAudio(data);
  return collect(source, sampleRate ?? source.sampleRate);
}
