const REASONS: Partial<Record<string, string>> = {
  ENOENT: 'There is no such file or folder; check the path.',
  ENOTDIR: 'This is not a folder; check the path.',
  EISDIR: 'This is a folder; name a file inside it.',
  EACCES: 'It may not be read; check its permissions.',
};

/** What went wrong, without the path that Node puts in its own messages. */
export function reasonOf(error: unknown): string {
  const { code = '', message } = error as NodeJS.ErrnoException;
  return REASONS[code] ?? message;
}

/** Runs `work`, and begins any error with the path at fault. */
export async function naming<T>(path: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    throw new Error(`${path}: ${reasonOf(cause)}`, { cause });
  }
}
