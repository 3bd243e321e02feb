/** A row's outputs, by name. */
export type Results = Record<string, Float32Array | Int32Array>;

/** A row, loaded into one library. */
export interface Job {
  /** Starts the work once. It may still be running when this settles. */
  run(): unknown;
  /** Waits until the device has done all of it. */
  finish(): Promise<unknown>;
  /** The results of the first run. It is called before a second. */
  read(): Promise<Results>;
  dispose(): unknown;
  /** How this library's work differs from the row's, such as in precision. */
  note?: string;
}

/** A library has no way to do this, which is not a fault. */
export class Unsupported extends Error {}
