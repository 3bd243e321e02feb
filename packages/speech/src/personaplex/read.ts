// A model's small files, read whole.
import * as z from 'zod/mini';
import type { ModelFiles } from '../files/model-files.js';

/** Room for an archive of a hundred voices of ten seconds. */
export const MAX_FILE_BYTES = 2 ** 27;

/** Of a file in the same repository, and of none outside it. */
export const fileName = (): z.ZodMiniString =>
  z.string().check(z.regex(/^\w[\w.@-]*(\/\w[\w.@-]*)*$/));

/** Runs `parse` on a file's bytes, and names the file in any error. */
export async function readWith<Result>(
  files: ModelFiles,
  name: string,
  parse: (bytes: Uint8Array) => Result | Promise<Result>,
): Promise<Result> {
  const source = await files.open(name);
  if (source.size > MAX_FILE_BYTES)
    throw new Error(`${files.origin}: ${name} is over 128 MiB; use the model's own file.`);
  const bytes = new Uint8Array(await source.slice(0, source.size).arrayBuffer());
  try {
    return await parse(bytes);
  } catch (cause) {
    throw new Error(`${files.origin}: ${name}: ${(cause as Error).message}`, { cause });
  }
}

export function readJson<Shape>(
  files: ModelFiles,
  name: string,
  schema: z.ZodMiniType<Shape>,
): Promise<Shape> {
  return readWith(files, name, (bytes) => {
    const { data, error } = z.safeParse(schema, parseJson(bytes));
    if (!error) return data;
    throw new Error(
      `Its ${error.issues[0].path.join('.') || 'form'} is not supported; use the files of PersonaPlex or Moshi.`,
    );
  });
}

function parseJson(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    throw new Error('This is not JSON; download or save it again.');
  }
}
