/** Bytes that are read a range at a time. A `Blob` or a `File` is one, and so is what `openFile` gives. */
export interface ByteSource {
  readonly size: number;
  slice(start: number, end: number): { arrayBuffer(): Promise<ArrayBuffer> };
}
