// The files of python/fixtures/body_models.py, and changed copies of them.
import { readFileSync } from 'node:fs';
import { unzipSync, zipSync } from 'fflate';
import { writeNpy } from '../src/files/npy.js';
import { readBodyModel } from '../src/index.js';

const fixture = (name) => readFileSync(new URL(`fixtures/body-models/${name}`, import.meta.url));

export const FILES = unzipSync(fixture('files.zip'));
export const SMPLX = JSON.parse(fixture('smplx.json').toString());
export const FIGURE = fixture('figure.npz');
export const modelOf = (name, options?) => readBodyModel(FILES[name], options);

/** An .npz with some arrays replaced by `[shape, values]`, or removed by `null`. */
export function changed(name, arrays: Record<string, [number[], number[]?] | null>) {
  const members = Object.entries(unzipSync(FILES[name])).filter(
    ([key]) => !(key.slice(0, -4) in arrays),
  );
  for (const [key, array] of Object.entries(arrays)) {
    if (!array) continue;
    const values = new Float64Array(array[0].reduce((a, b) => a * b, 1));
    values.set(array[1] ?? []);
    members.push([`${key}.npy`, new Uint8Array(writeNpy('<f8', array[0], values))]);
  }
  return zipSync(Object.fromEntries(members), { level: 0 });
}

/** A copy with a few bytes changed, dropped or repeated, or with its end cut off. */
export function mutate(source: Uint8Array, random: () => number) {
  const pick = (count) => Math.floor(random() * count);
  // Most of a file is numbers; its structure lies in and around the words.
  const place = (bytes) => {
    let at = pick(bytes.length);
    const isWord = (i) => bytes.subarray(i, i + 4).every((byte) => byte > 94 && byte < 123);
    while (at < bytes.length && !isWord(at)) at++;
    return (at + pick(48)) % bytes.length;
  };
  let bytes = source.slice();
  for (let count = 1 + pick(3); count > 0 && bytes.length > 0; count--) {
    const [at, kind] = [place(bytes), pick(10)];
    if (kind < 4) bytes[at] = bytes[place(bytes)];
    else if (kind < 6) bytes[at] = [0, 1, 127, 255, pick(256)][pick(5)];
    else if (kind < 7) bytes[at] ^= 1 << pick(8);
    else if (kind < 9)
      bytes = new Uint8Array(
        Buffer.concat([bytes.subarray(0, at), bytes.subarray(Math.max(0, at + pick(17) - 8))]),
      );
    else bytes = bytes.subarray(0, at);
  }
  return bytes;
}
