// Edits binary glTF by hand, so that tests can make files which no library would write.

const jsonLength = (bytes: Uint8Array) => Buffer.from(bytes.subarray(12, 16)).readUInt32LE();

export const jsonOf = (bytes: Uint8Array) =>
  JSON.parse(Buffer.from(bytes.subarray(20, 20 + jsonLength(bytes))).toString());

/** `edit` may change the JSON, and the values of a float accessor. */
export function editGlb(
  bytes: Uint8Array,
  edit: (json, floats: (accessor: number) => Float32Array) => unknown,
) {
  const json = jsonOf(bytes);
  const rest = new Uint8Array(bytes.subarray(20 + jsonLength(bytes)));
  edit(json, (accessor) => {
    const { bufferView, byteOffset = 0, count, type } = json.accessors[accessor];
    const start = 8 + (json.bufferViews[bufferView].byteOffset ?? 0) + byteOffset;
    return new Float32Array(rest.buffer, start, count * (Number(type.at(-1)) || 1));
  });
  const text = Buffer.from(JSON.stringify(json));
  const padded = Buffer.concat([text, Buffer.alloc(-text.length & 3, ' ')]);
  const whole = Buffer.concat([bytes.subarray(0, 20), padded, rest]);
  whole.writeUInt32LE(whole.length, 8);
  whole.writeUInt32LE(padded.length, 12);
  return new Uint8Array(whole);
}
