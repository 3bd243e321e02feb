/** An interrupted voice fades over this many samples, a few milliseconds, so that it does not click. */
const FADE = 256;

/** Speech that waits to be played, in the worklet. */
export class Speaker {
  private chunks: Float32Array[] = [];
  /** Samples of the first chunk that have been played. */
  private played = 0;

  /** `onDone` is given each chunk once it has been played or dropped. */
  constructor(private readonly onDone: (chunk: Float32Array) => void = () => {}) {}

  add(samples: Float32Array): void {
    this.chunks.push(samples);
  }

  interrupt(): void {
    const tail = new Float32Array(FADE);
    const length = this.play(tail);
    for (const chunk of this.chunks) this.onDone(chunk);
    this.chunks = [tail.subarray(0, length).map((sample, i) => sample * (1 - (i + 1) / length))];
    this.played = 0;
  }

  /** Fills `output` with speech, then silence. Returns how many samples were speech. */
  play(output: Float32Array): number {
    let filled = 0;
    while (filled < output.length && this.chunks.length > 0) {
      const piece = this.chunks[0].subarray(this.played, this.played + output.length - filled);
      output.set(piece, filled);
      filled += piece.length;
      this.played += piece.length;
      if (this.played < this.chunks[0].length) continue;
      this.onDone(this.chunks.shift() as Float32Array);
      this.played = 0;
    }
    output.fill(0, filled);
    return filled;
  }
}
