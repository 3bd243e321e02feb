/** A file that ships with the studio, or the user's own. */
export type Source = URL | File;

export async function download(url: URL | string, signal?: AbortSignal): Promise<Blob> {
  const response = await fetch(url, { signal }).catch(() => undefined);
  if (response?.ok) return response.blob();
  throw new Error(`${url} could not be downloaded; check the connection, and try again.`);
}

export const blobOf = async (source: Source, signal?: AbortSignal): Promise<Blob> =>
  source instanceof URL ? download(source, signal) : source;

/** A chosen file is a handle, which breaks once the file is saved again or moved. Its copy does not. */
export const copyOf = async (source: Source): Promise<Source> =>
  source instanceof URL
    ? source
    : new File([await source.arrayBuffer().catch(blaming(source))], source.name);

export const bytesOf = async (blob: Blob): Promise<Uint8Array> =>
  new Uint8Array(await blob.arrayBuffer());

/** Puts a file's name before whatever goes wrong with it. */
export const blaming =
  ({ name }: File) =>
  (cause: unknown): never => {
    throw new Error(`${name}: ${(cause as Error).message}`, { cause });
  };

export function save(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
