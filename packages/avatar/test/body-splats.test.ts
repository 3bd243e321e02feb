import { readFileSync } from 'node:fs';
import { checkSplats, lookAt, renderOnCpu } from '@dyad/gaussian-splat';
import { createMotion, JOINT, poseBody, readBodyModel, shapeBody } from '@dyad/smplx';
import { PERSON_A_URL } from '@dyad/starter';
import { expectClose } from '@dyad/testing';
import { mat3, vec3 } from 'gl-matrix';
import { describe, expect, test } from 'vitest';
import { poseBodyScene, poseScene, splatBody } from '../src/index.js';

// Boxes on our skeleton at nine tenths. Its trunk swells as its left elbow bends.
const model = readBodyModel(
  readFileSync(new URL('../../smplx/test/fixtures/body-models/figure.npz', import.meta.url)),
);
const body = shapeBody(model);
const count = 5000;

describe("a body model's splats", () => {
  const triangle = {
    ...body,
    model: { ...model, vertexCount: 3, triangles: Uint32Array.of(0, 1, 2) },
    vertices: Float32Array.of(0, 0, 0, 1, 0, 0, 0, 1, 0),
  };

  test('cover a triangle without holes, however it is stretched, and nothing else', () => {
    const cloud = splatBody(triangle, { count: 1600 })(
      Float32Array.of(-1, -0.5, 0, 1, -0.5, 0, 0.6, 0.5, 0),
    );
    // A pixel is 2 cm.
    const camera = {
      ...lookAt({ eye: [0, 0, 4], target: [0, 0, 0], width: 120, height: 80 }),
      fx: 200,
      fy: 200,
    };
    const { colour } = renderOnCpu([{ cloud }], camera);
    const [inside, outside] = [[], []];
    for (let pixel = 0; pixel < 120 * 80; pixel++) {
      const [x, y] = [((pixel % 120) - 59.5) / 50, (39.5 - Math.floor(pixel / 120)) / 50];
      const depth = Math.min(y + 0.5, (x + 0.2 - 1.6 * y) / 1.887, (0.8 - x - 0.4 * y) / 1.077);
      if (Math.abs(depth) > 0.06) (depth > 0 ? inside : outside).push(colour[4 * pixel + 3]);
    }
    expect(inside.length).toBeGreaterThan(1500);
    expect(Math.min(...inside)).toBeGreaterThan(0.95);
    expect(Math.max(...outside)).toBeLessThan(0.1);
  });

  test("have the shape of their cell's corners about its centre", () => {
    const corners = [
      [0.1, 0.2, 0.3],
      [1, -0.4, 0.5],
      [0.3, 0.9, -0.6],
    ];
    const cloud = splatBody(triangle, { count: 1 })(Float32Array.from(corners.flat()));
    const centre = [0, 1, 2].map((c) => (corners[0][c] + corners[1][c] + corners[2][c]) / 3);
    const axes = mat3.fromQuat([], cloud.rotations);
    const sum = (term) =>
      [...Array(9).keys()].map((n) =>
        [0, 1, 2].reduce((total, k) => total + term(k, n % 3, Math.floor(n / 3)), 0),
      );
    const actual = sum(
      (k, i, j) => Math.exp(2 * cloud.logScales[k]) * axes[3 * k + i] * axes[3 * k + j],
    );
    const expected = sum((k, i, j) => (corners[k][i] - centre[i]) * (corners[k][j] - centre[j]));
    expectClose(cloud.means, centre, 1e-6);
    expectClose(
      actual.map((value) => value / actual[0]),
      expected.map((value) => value / expected[0]),
      5e-3,
    );
  });

  test('stay within their count, and finite where the mesh collapses', () => {
    const cover = splatBody(body, { count: 20_000 });
    expect(checkSplats(cover(poseBody(body).vertices)).count).toBeGreaterThan(17_000);
    const collapsed = cover(new Float32Array(body.vertices.length));
    expect(collapsed.count).toBeLessThanOrEqual(20_000);
    for (const key of ['means', 'rotations', 'logScales', 'harmonics'])
      expect(collapsed[key].every(Number.isFinite), key).toBe(true);
    expect(() => splatBody(body, { count: 100 })).toThrow(/from 1308, one for each triangle/);
    expect(() => cover(new Float32Array(9))).toThrow(/3 vertices/);
  });
});

describe('a scene of body models', () => {
  const motion = createMotion(2, 1);
  const still = { body, count, motion };
  const along = ({ cloud }, axis) => cloud.means.filter((_, i) => i % 3 === axis);

  test('stands on the floor, where avatars would', async () => {
    const staging = { distance: 2, openness: 40 };
    const bodies = poseBodyScene(still, still, staging)(0);
    const person = { avatar: readFileSync(PERSON_A_URL), motion };
    const people = (await poseScene(person, person, staging))(0);
    for (const who of ['a', 'b']) {
      expect(Math.min(...along(bodies[who], 1))).toBeCloseTo(0, 3);
      const [x, y, z] = bodies[who].eyes;
      expect(y).toBeCloseTo(0.9 * 1.5959, 3);
      expect(vec3.distance([x, people[who].eyes[1], z], people[who].eyes)).toBeLessThan(0.04);
    }
  }, 30_000);

  test('shows pose correctives', () => {
    const bent = createMotion(2, 1);
    bent.rotations.set([0, Math.SQRT1_2, 0, Math.SQRT1_2], 4 * (55 + JOINT.left_elbow));
    const at = poseBodyScene({ ...still, motion: bent }, still);
    // The arm goes back, so only the trunk can come forward: by 0.15 (1 - cos 90°).
    const belly = (seconds) => {
      const heights = along(at(seconds).a, 1);
      return Math.max(...along(at(seconds).a, 2).filter((_, i) => Math.abs(heights[i] - 1) < 0.05));
    };
    expect(belly(1) - belly(0)).toBeCloseTo(0.15, 3);
    expect(belly(9)).toBe(belly(1));
  });

  test('opens the jaw with the voice, unless the motion moves it', () => {
    const face = Float32Array.of(1, 0, 0, 0);
    const meansOf = (performer) => poseBodyScene(performer, still)(0).a.cloud.means;
    const [shut, open] = [meansOf(still), meansOf({ ...still, face })];
    const moved = [...shut.keys()].filter((i) => i % 3 === 1 && shut[i] !== open[i]);
    expect(moved.length).toBeGreaterThan(0);
    for (const i of moved) expect(shut[i]).toBeCloseTo(0.9 * 1.5628, 1);
    const talking = createMotion(2, 1);
    talking.rotations.set([0.6, 0, 0, 0.8], 4 * (55 + JOINT.jaw));
    expectClose(meansOf({ ...still, motion: talking, face }), shut, 0);
  });

  test("takes face values for expression only when they are as many as the model's", () => {
    const shapeDirections = model.shapeDirections.map((_, i) => +(i % 60 === 50) * +(i > 60 * 8));
    const expressive = shapeBody({ ...model, shapeDirections });
    const frontOf = (width) => {
      const face = { width, values: new Float32Array(2 * width).fill(0.5) };
      return Math.max(
        ...along(
          poseBodyScene({ body: expressive, count, motion: { ...motion, face } }, still)(0).a,
          2,
        ),
      );
    };
    expect(frontOf(10) - frontOf(9)).toBeCloseTo(0.5, 3);
  });
});
