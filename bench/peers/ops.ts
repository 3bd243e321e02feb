/** A peer's own tensor. */
export interface Value {
  readonly shape: readonly number[];
}

export const EPSILON = 1e-5;
/** How many 4-bit weights share a step. */
export const Q4_BLOCK = 32;

/** RoPE's tables for adjacent pairs, with a row for each token. */
export interface Rotation<T> {
  /** [length, headSize / 2] */
  cos: T;
  sin: T;
  /** [length, 1, headSize]: each cosine twice, and each sine negated and then as it is. */
  pairedCos: T;
  pairedSin: T;
}

/** Each is [1, heads, capacity, headSize], with the token at position p in row p. */
export interface Cache<T> {
  keys: T;
  values: T;
}

/** Where the tokens of a decoding step stand. Each peer uses what suits it. */
export interface Place<T> {
  /** int32 [1]: the last token's position, and one more. */
  last: T;
  length: T;
  rotation?: Rotation<T>;
  /** RoPE's tables for every position of the cache. */
  table?: Pick<Rotation<T>, 'cos' | 'sin'>;
  /** [tokens, capacity], to add to the scores. */
  bias?: T;
}

/**
 * What workloads are written in. A peer supplies the abstract operations, and overrides the others
 * where it has something faster. Shapes broadcast as in NumPy.
 */
export abstract class Ops<T extends Value = Value> {
  abstract add(a: T, b: T | number): T;
  abstract mul(a: T, b: T | number): T;
  abstract sigmoid(x: T): T;
  /** Along the last axis. */
  abstract softmax(x: T): T;
  /** Along the last axis, which it drops. Gives int32. */
  abstract argmax(x: T): T;
  /** `b` is a matrix, or has the batch axes of `a`. */
  abstract matmul(a: T, b: T, transposeB?: boolean): T;
  /** With `left` frames of zeros in front, in the peer's own layout. */
  abstract conv1d(x: T, filter: T, bias: T, dilation: number, left: number): T;
  abstract reshape(x: T, shape: number[]): T;
  abstract transpose(x: T, axes: number[]): T;
  abstract slice(x: T, axis: number, start: number, end: number): T;
  abstract concat(parts: T[], axis: number): T;
  /** The rows of a table at int32 `ids`. */
  abstract take(table: T, ids: T): T;
  abstract rmsNorm(x: T, gain: T): T;
  abstract layerNorm(x: T, gain: T, bias: T): T;
  /** x is [batch, length, heads * headSize]. */
  abstract rope(x: T, rotation: Rotation<T>): T;
  /** Stores new tokens [1, n, 3 * heads * headSize], and attends from them. */
  abstract decode(qkv: T, cache: Cache<T>, place: Place<T>): Cache<T> & { output: T };
  /** Its own attention over q, k and v [batch, length, heads * headSize]. */
  abstract attention(q: T, k: T, v: T, heads: number, causal: boolean): T;
  /** x [1, in] by `steps` [out, blocks] * (`levels` - 8), with eight levels in each uint32. */
  abstract fourBitProduct(x: T, levels: T, steps: T): T;

  /** q is [batch, length, heads * headSize], and the keys and values have their heads apart. */
  attend(q: T, keys: T, values: T, bias?: T): T {
    const queries = this.splitHeads(q, keys.shape[1]);
    return this.mergeHeads(this.attendPlainly(queries, keys, values, bias));
  }

  /** All are [batch, heads, length, headSize]. */
  attendPlainly(q: T, k: T, v: T, bias?: T): T {
    const scores = this.matmul(this.mul(q, q.shape[3] ** -0.5), k, true);
    return this.matmul(this.softmax(bias ? this.add(scores, bias) : scores), v);
  }

  /** [batch, length, heads * headSize] -> [batch, heads, length, headSize] */
  splitHeads(x: T, heads: number): T {
    const [batch, length, width] = x.shape;
    if (length === 1) return this.reshape(x, [batch, heads, 1, width / heads]);
    return this.transpose(this.reshape(x, [batch, length, heads, width / heads]), [0, 2, 1, 3]);
  }

  mergeHeads(x: T): T {
    const [batch, heads, length, size] = x.shape;
    const byToken = length === 1 ? x : this.transpose(x, [0, 2, 1, 3]);
    return this.reshape(byToken, [batch, length, heads * size]);
  }

  /** Equal parts of the last axis. */
  split(x: T, count: number): T[] {
    const axis = x.shape.length - 1;
    const width = x.shape[axis] / count;
    return Array.from({ length: count }, (_, i) => this.slice(x, axis, i * width, (i + 1) * width));
  }

  /** A residual sum, and its norm for the next layer. */
  addAndNorm(x: T, branch: T, gain: T): [sum: T, normed: T] {
    const sum = this.add(x, branch);
    return [sum, this.rmsNorm(sum, gain)];
  }

  silu(x: T): T {
    return this.mul(x, this.sigmoid(x));
  }

  swiglu(gate: T, up: T): T {
    return this.mul(this.silu(gate), up);
  }
}
