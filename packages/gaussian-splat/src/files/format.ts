import { textOf } from './source.js';
import { looksLikeSplat } from './splat.js';

export type SplatFormat = 'ply' | 'splat' | 'spz' | 'sog' | 'gltf';

const MAX_JSON_SNIFF = 1 << 20;

/** Tells a format by content. The name counts only for `.splat`, which has no signature. */
export function formatOf(bytes: Uint8Array, name = ''): SplatFormat {
  if (bytes.length === 0) throw new Error('The file is empty; download or export it again.');
  // Editors put a byte order mark before text.
  const start = textOf(bytes, 64).replace(/^ï»¿/, '');
  if (/^ply[ \t]*\r?\n/.test(start)) return 'ply';
  const isGzip = bytes[0] === 0x1f && bytes[1] === 0x8b && bytes[2] === 8;
  if (isGzip || start.startsWith('NGSP')) return 'spz';
  if (start.startsWith('PK\x03\x04')) return 'sog';
  if (start.startsWith('glTF')) return 'gltf';
  if (start.startsWith('version https://git-lfs')) {
    throw new Error('The file is a Git LFS pointer; run "git lfs pull" to get the splats.');
  }
  if (/^\s*<(!doctype|html|head|body|\?xml|!--)/i.test(start)) {
    throw new Error('The file is a web page, not splats; give the address of the file itself.');
  }
  // After the first key, a string may hold any letters.
  if (/^\s*\{(\s*"\w+"\s*:|[\s -~]*$)/.test(start)) {
    const json = textOf(bytes, MAX_JSON_SNIFF);
    if (/"means"\s*:/.test(json)) return 'sog';
    if (/"(accessors|buffers|meshes|scenes|extensionsUsed)"\s*:/.test(json)) return 'gltf';
  } else if (/\.splat([?#]|$)/i.test(name) || looksLikeSplat(bytes)) return 'splat';
  throw new Error(
    'The file is not PLY, .splat, .spz, .sog or glTF; convert it to one of these, or give its "format".',
  );
}
