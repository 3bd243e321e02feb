import { reasonOf } from '../errors.js';
import type { StoredFile } from './stored-file.js';
import type { Problem } from './types.js';

export const error = (id: string, reason: string): Problem => ({ id, reason, severity: 'error' });
export const warning = (id: string, reason: string): Problem => ({
  id,
  reason,
  severity: 'warning',
});

/** One recording or pair cannot be used. The rest of its corpus is not affected. */
export class RecordingError extends Error {
  constructor(
    readonly id: string,
    readonly reason: string,
    { place = id, ...options }: ErrorOptions & { place?: string } = {},
  ) {
    super(`${place}: ${reason}`, options);
  }
}

/** Reads one of a recording's files, and lays whatever goes wrong at its door. */
export async function blaming<T>(
  id: string,
  file: StoredFile,
  read: (file: StoredFile) => Promise<T>,
): Promise<T> {
  try {
    return await read(file);
  } catch (cause) {
    if (cause instanceof RecordingError) throw cause;
    throw new RecordingError(id, reasonOf(cause), { place: file.place, cause });
  }
}
