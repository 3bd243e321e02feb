export interface NoteOptions {
  /** Told, in a sentence, of each thing that had to be assumed about a file. */
  onNote?: (note: string) => void;
}
