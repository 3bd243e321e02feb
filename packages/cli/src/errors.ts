import { readFile } from 'node:fs/promises';

const FILE_ERRORS: Record<string, string | undefined> = {
  ENOENT: 'There is no such file; check the path.',
  EISDIR: 'This is a folder; name a file.',
  EEXIST: 'A file is in the way; name a folder.',
  ENOTDIR: 'A file is in the way; name a folder.',
  EACCES: 'Permission is denied; choose another place.',
  EROFS: 'The disk is read-only; choose another place.',
  ENOSPC: 'The disk is full; make room, or choose another place.',
};

export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const { code = '', path } = error as NodeJS.ErrnoException;
  const known = FILE_ERRORS[code];
  if (!known) return error.message.replace(/\s*\n\s*/g, ' ');
  return path ? `${path}: ${known}` : known;
}

/** Reads a file with `parse`, and puts the file's name before whatever is wrong with it. */
export async function readAs<Value>(
  path: string,
  parse: (bytes: Uint8Array) => Value,
): Promise<Value> {
  try {
    return parse(await readFile(path));
  } catch (error) {
    const message =
      FILE_ERRORS[(error as NodeJS.ErrnoException).code ?? ''] ?? describeError(error);
    throw new Error(`${path}: ${message}`, { cause: error });
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    // The parser quotes the file, which may be binary.
    const fault = (cause as Error).message.replace(/\p{Cc}/gu, ' ');
    throw new Error(`This is not JSON (${fault}); repair it, and save it as UTF-8.`, { cause });
  }
}

export function readJson<Value>(path: string, parse: (json: unknown) => Value): Promise<Value> {
  return readAs(path, (bytes) => parse(parseJson(new TextDecoder().decode(bytes))));
}
