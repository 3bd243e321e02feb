// The JSON of a glTF or VRM file is all that posing it takes, so no glTF library is needed.

/** A part of the JSON. Nothing in it is trusted before it is checked. */
export type Json = Record<string, unknown>;

const MAGIC = 0x46546c67;
const HEADER_BYTES = 20;

export const objectOf = (value: unknown): Json =>
  typeof value === 'object' && value !== null ? (value as Json) : {};
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** What lies at a path of keys, or an empty object. */
export const dig = (value: unknown, ...keys: string[]): Json =>
  keys.reduce((above, key) => objectOf(above[key]), objectOf(value));

/** The JSON in the bytes of a .glb or .vrm file. JSON itself passes through. */
export function avatarJson(avatar: Uint8Array | ArrayBuffer | object): Json {
  if (!(ArrayBuffer.isView(avatar) || avatar instanceof ArrayBuffer)) {
    // A URL, or what a loader made of the file, would pass for a rig without bones.
    if (typeof avatar === 'object' && !('parser' in avatar)) return objectOf(avatar);
    throw new Error("This is not an avatar's file; give its bytes, or `gltf.parser.json`.");
  }
  const bytes = ArrayBuffer.isView(avatar) ? (avatar as Uint8Array) : new Uint8Array(avatar);
  try {
    const header = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    if (header.getUint32(0, true) !== MAGIC || header.getUint32(8, true) > bytes.length)
      throw new Error('The header does not match.');
    const text = bytes.subarray(HEADER_BYTES, HEADER_BYTES + header.getUint32(12, true));
    return objectOf(JSON.parse(new TextDecoder().decode(text)));
  } catch (cause) {
    throw new Error('This is not a whole .glb or .vrm file; export it as binary glTF 2.0.', {
      cause,
    });
  }
}
