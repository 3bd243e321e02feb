// Lists a tar archive by hopping from header to header, so a gigabyte takes a few dozen reads.
import { type FileHandle, open } from 'node:fs/promises';
import { Header } from 'tar/header';
import { Pax } from 'tar/pax';
import { reasonOf } from '../errors.js';
import { StoredFile } from './stored-file.js';

const BLOCK = 512;
const MAX_EXTENSION_BYTES = 2 ** 20;
const FILE_TYPES = ['File', 'OldFile', 'ContiguousFile'];

export interface TarListing {
  /** The whole files, up to any damage. */
  members: StoredFile[];
  damage?: string;
}

export async function listTar(archive: StoredFile): Promise<TarListing> {
  const members: StoredFile[] = [];
  let handle: FileHandle | undefined;
  try {
    handle = await open(archive.path);
    for await (const member of membersOf(archive, readingAhead(handle))) members.push(member);
    return { members };
  } catch (error) {
    return { members, damage: reasonOf(error) };
  } finally {
    await handle?.close();
  }
}

type Read = (at: number, length: number) => Promise<Buffer>;

/** Python puts three blocks before each member, and one read gets them all. Only goes forwards. */
function readingAhead(handle: FileHandle): Read {
  let [start, held] = [0, Buffer.alloc(0)];
  return async (at, length) => {
    if (at + length > start + held.length) {
      const buffer = Buffer.alloc(length + 2 * BLOCK);
      const { bytesRead } = await handle.read(buffer, 0, buffer.length, at);
      [start, held] = [at, buffer.subarray(0, bytesRead)];
    }
    return held.subarray(at - start, at - start + length);
  };
}

async function* membersOf(archive: StoredFile, read: Read): AsyncGenerator<StoredFile> {
  let extension: Pax | undefined;
  for (let at = 0; ;) {
    const block = await read(at, BLOCK);
    if (block.length < BLOCK) throw cutShort();
    if (block.every((byte) => byte === 0)) return expectEnd(archive, at);
    const { path = '', size = 0, type } = decode(block, extension, at);
    const start = at + BLOCK;
    if (start + size > archive.size) throw cutShort();

    if (type === 'ExtendedHeader' || type === 'NextFileHasLongPath') {
      if (size > MAX_EXTENSION_BYTES) throw damagedAt(at);
      const text = (await read(start, size)).toString();
      extension =
        type === 'ExtendedHeader' ? Pax.parse(text) : new Pax({ path: text.split('\0')[0] });
    } else {
      if (FILE_TYPES.includes(type))
        yield new StoredFile(archive.path, size, { name: path, start });
      extension = undefined;
    }
    at = start + Math.ceil(size / BLOCK) * BLOCK;
  }
}

function decode(block: Buffer, extension: Pax | undefined, at: number): Header {
  try {
    const header = new Header(block, 0, extension);
    if (header.cksumValid) return header;
  } catch {
    // One of its numbers is none.
  }
  throw damagedAt(at);
}

/** A downloader that reserves the whole size leaves zeros where it has not been. */
function expectEnd(archive: StoredFile, at: number): void {
  if (archive.size - at > MAX_EXTENSION_BYTES) throw damagedAt(at);
}

const cutShort = (): Error =>
  new Error('The archive is cut short, and its later files are lost; download it again.');

const damagedAt = (at: number): Error =>
  new Error(
    at === 0
      ? 'This is not an uncompressed tar archive; download it again, or unpack it.'
      : `The archive is damaged at byte ${at}, and its later files are lost; download it again.`,
  );
