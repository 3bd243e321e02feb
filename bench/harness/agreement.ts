import type { Results } from './job.js';

/** Why results cannot be right, whatever they are compared with. Dropped GPU work leaves zeros. */
export function flawIn(results: Results): string | undefined {
  for (const [name, values] of Object.entries(results)) {
    if (!values.every(Number.isFinite)) return `"${name}" is not finite`;
    if (values.every((value) => value === 0)) return `"${name}" is all zeros`;
  }
  return undefined;
}

/**
 * Why a peer's results are not ours. Integers must be equal. Floats may differ by `tolerance` times
 * the size of ours, both as root mean squares.
 */
export function disagreement(
  ours: Results,
  theirs: Results,
  tolerance: number,
): string | undefined {
  const flaw = flawIn(ours) ?? flawIn(theirs);
  if (flaw) return flaw;
  for (const [name, expected] of Object.entries(ours)) {
    const actual = theirs[name];
    if (actual?.length !== expected.length)
      return `"${name}" has ${actual?.length ?? 0} values, and ours ${expected.length}`;
    let [error, size] = [0, 0];
    for (let i = 0; i < expected.length; i++) {
      error += (actual[i] - expected[i]) ** 2;
      size += expected[i] ** 2;
    }
    const share = Math.sqrt(error / size);
    if (share > (expected instanceof Int32Array ? 0 : tolerance))
      return `"${name}" differs from ours by ${share.toPrecision(2)} of its size`;
  }
  return undefined;
}
