import { aspectFault, removeJitter } from '@dyad/dataset';
import { createMotion } from '@dyad/smplx';
import { expectClose } from '@dyad/testing';
import { expect, test } from 'vitest';

/** What becomes of a single displaced frame. */
function response(fps, seconds) {
  const motion = createMotion(61, fps);
  motion.pelvis.fill(0)[3 * 30] = 1;
  const column = removeJitter(motion, seconds).pelvis.filter((_, i) => i % 3 === 0);
  return column.filter((value) => value !== 0);
}

test('jitter is removed with the published quadratic weights, over 0.3 s at any rate', () => {
  const nine = [-21, 14, 39, 54, 59, 54, 39, 14, -21].map((weight) => weight / 231);
  for (const fps of [30, 30000 / 1001]) expectClose(response(fps), nine, 1e-6);
  expectClose(
    response(25),
    [-2, 3, 6, 7, 6, 3, -2].map((weight) => weight / 21),
    1e-6,
  );
  expect(response(48)).toHaveLength(15);
  expect(response(30, 0)).toEqual(Float32Array.of(1));
});

test('portrait and square videos pass, and landscape and rotated ones do not', () => {
  const fault = (width, height, rotation = 0) => aspectFault({ width, height, rotation });
  expect([fault(1080, 1920), fault(2160, 2160)]).toEqual([undefined, undefined]);
  expect(fault(3840, 2160)).toContain('landscape');
  expect(fault(1080, 1920, 90)).toContain('rotated');
});
