import { unzipSync, type UnzipFileInfo } from 'fflate';
import { checkBytes, damaged, unpacking, type Budget } from '../limits.js';

/** Reads the files beside an archive's `meta.json`, which may be in a folder that was zipped whole. */
export function openZip(zip: Uint8Array, budget: Budget): (name: string) => Uint8Array {
  const entries: UnzipFileInfo[] = [];
  const list = (entry: UnzipFileInfo): boolean => {
    entries.push(entry);
    return false;
  };
  // Listing refuses an entry that claims more than its packed bytes could hold.
  unpacking('its ZIP', () => unzipSync(zip, { filter: list }));
  // Some Windows tools write backslashes.
  const metas = entries.filter(({ name }) => /(^|[/\\])meta\.json$/.test(name));
  if (metas.length !== 1) {
    throw new Error(
      `The ZIP holds ${metas.length} files named meta.json, where a .sog has one; unpack it and choose a file.`,
    );
  }
  const folder = metas[0].name.slice(0, -'meta.json'.length);
  let unpacked = 0;
  return (name) => {
    const index = entries.findIndex((entry) => entry.name === folder + name);
    const quoted = JSON.stringify(name);
    if (index < 0) throw damaged(`it lacks ${quoted}`);
    checkBytes((unpacked += entries[index].originalSize), 'The unzipped file', budget);
    let seen = 0;
    return unpacking(quoted, () => unzipSync(zip, { filter: () => seen++ === index }))[
      folder + name
    ];
  };
}
