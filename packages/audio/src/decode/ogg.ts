import { hasTag, pieces, READ_BYTES, viewOf, type ByteFile } from './bytes.js';
import { decodeStream, type Codec, type StreamFormat } from './codec.js';
import { damaged, repeatable, truncated, UnknownFormatError, type AudioSource } from './source.js';

const HEADER_BYTES = 27;
const LONGEST_PAGE = HEADER_BYTES + 255 + 255 * 255;
const BEGINS_STREAM = 2;
const OPUS_RATE = 48_000;
/** A page holds up to 255 packets, and the longest are Opus's of 120 ms. */
const MOST_PAGE_SAMPLES = 255 * 5760;

/** One logical stream. Joined recordings hold several, one after another. */
interface Link extends StreamFormat {
  load: () => Promise<Codec>;
  start: number;
  end: number;
  /** The position of the last page, in samples. */
  granule: number;
  /** A piece of a longer recording keeps its positions, which then do not tell its length. */
  isPiece?: boolean;
}

export function isOgg(head: Uint8Array): boolean {
  return hasTag(head, 0, 'OggS');
}

export async function openOgg(file: ByteFile, start: number): Promise<AudioSource> {
  const links = await findLinks(file, start);
  const { sampleRate, channels } = links[0];
  const chunks = repeatable(async function* () {
    for (const link of links) {
      const bytes = pieces(file, link.start, link.end);
      yield* decodeStream(await link.load(), bytes, { sampleRate, channels });
    }
  });
  const duration = links.some((link) => link.isPiece)
    ? undefined
    : links.reduce((sum, link) => sum + link.granule / link.sampleRate, 0);
  return { sampleRate, channels, duration, chunks };
}

/** Steps through the pages without decoding them. */
async function findLinks(file: ByteFile, start: number): Promise<Link[]> {
  const links: Link[] = [];
  let ahead: Uint8Array = new Uint8Array(0);
  for (let at = start; at < file.size;) {
    if (ahead.length < LONGEST_PAGE) ahead = await file.read(at, READ_BYTES);
    if (!isOgg(ahead)) throw damaged('a page is missing');
    const body = HEADER_BYTES + (ahead.at(HEADER_BYTES - 1) ?? 0);
    const length = ahead.subarray(HEADER_BYTES, body).reduce((sum, size) => sum + size, body);
    if (length > ahead.length) throw truncated();
    if (ahead[5] & BEGINS_STREAM) {
      // Two streams that begin together are interleaved, as sound and picture are.
      if (links.at(-1)?.granule === 0) throw new UnknownFormatError();
      links.push({ ...identify(ahead.subarray(body, length)), start: at, end: at, granule: 0 });
    }
    const link = links.at(-1);
    if (!link) throw damaged('its beginning is missing');
    const granule = Number(viewOf(ahead).getBigInt64(6, true));
    link.isPiece ||= granule - link.granule > MOST_PAGE_SAMPLES;
    link.granule = Math.max(link.granule, granule);
    link.end = at += length;
    ahead = ahead.subarray(length);
  }
  return links;
}

function identify(packet: Uint8Array): Pick<Link, 'load' | 'sampleRate' | 'channels'> {
  if (packet.length >= 19 && hasTag(packet, 0, 'OpusHead')) {
    return { load: () => import('@audio/decode-opus'), sampleRate: OPUS_RATE, channels: packet[9] };
  }
  if (packet.length >= 30 && hasTag(packet, 0, '\x01vorbis')) {
    const sampleRate = viewOf(packet).getUint32(12, true);
    return { load: () => import('@audio/decode-vorbis'), sampleRate, channels: packet[11] };
  }
  throw new UnknownFormatError();
}
