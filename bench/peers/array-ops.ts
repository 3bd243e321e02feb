import { EPSILON, Ops, type Cache, type Place, type Rotation, type Value } from './ops.js';

/** The array libraries, which build layers from small operations and can take their gradients. */
export abstract class ArrayOps<T extends Value = Value> extends Ops<T> {
  abstract sub(a: T, b: T): T;
  abstract div(a: T, b: T): T;
  abstract minimum(a: T, b: number): T;
  abstract sqrt(x: T): T;
  abstract rsqrt(x: T): T;
  abstract softplus(x: T): T;
  /** Along the last axis, which keeps a length of 1. */
  abstract mean(x: T): T;
  /** Of everything. */
  abstract sum(x: T): T;
  /** Along the last axis. */
  abstract logSoftmax(x: T): T;
  abstract reverse(x: T): T;
  abstract gradients(loss: (parameters: T[]) => T, parameters: T[]): { value: T; grads: T[] };
  /** A cache's keys or values, with `tokens` [1, heads, n, headSize] in their place. */
  protected abstract store(stored: T, tokens: T, place: Place<T>): T;

  rmsNorm(x: T, gain: T): T {
    return this.mul(this.mul(x, this.rsqrt(this.add(this.mean(this.mul(x, x)), EPSILON))), gain);
  }

  layerNorm(x: T, gain: T, bias: T): T {
    return this.add(this.rmsNorm(this.sub(x, this.mean(x)), gain), bias);
  }

  rope(x: T, { pairedCos, pairedSin }: Rotation<T>): T {
    const [batch, length, width] = x.shape;
    const size = pairedCos.shape[2];
    const byHead = [batch, length, width / size, size];
    const swapped = this.reverse(this.reshape(x, [(batch * length * width) / 2, 2]));
    const turned = this.add(
      this.mul(this.reshape(x, byHead), pairedCos),
      this.mul(this.reshape(swapped, byHead), pairedSin),
    );
    return this.reshape(turned, [...x.shape]);
  }

  decode(qkv: T, cache: Cache<T>, place: Place<T>): Cache<T> & { output: T } {
    const [, heads, , size] = cache.keys.shape;
    const width = heads * size;
    const qk = this.slice(qkv, 2, 0, 2 * width);
    const [q, k] = this.split(place.rotation ? this.rope(qk, place.rotation) : qk, 2);
    const v = this.slice(qkv, 2, 2 * width, 3 * width);
    const keys = this.store(cache.keys, this.splitHeads(k, heads), place);
    const values = this.store(cache.values, this.splitHeads(v, heads), place);
    return { keys, values, output: this.attend(q, keys, values, place.bias) };
  }
}
