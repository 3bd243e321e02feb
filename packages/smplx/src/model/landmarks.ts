// Points on the skin, for comparing a posed body with what a keypoint detector sees.
import { quatToMatrix } from '../rotations.js';
import type { PosedBody } from './body.js';
import { CONTOUR_TURNS, type BodyModel, type SurfacePoints } from './model.js';

/** The vertex of each named point, on SMPL-X's mesh and on the one of SMPL and SMPL-H. */
const TIPS: [name: string, smplx: number, smpl: number][] = [
  ['nose', 9120, 332],
  ['right_eye', 9929, 6260],
  ['left_eye', 9448, 2800],
  ['right_ear', 616, 4071],
  ['left_ear', 6, 583],
  ['left_big_toe', 5770, 3216],
  ['left_small_toe', 5780, 3226],
  ['left_heel', 8846, 3387],
  ['right_big_toe', 8463, 6617],
  ['right_small_toe', 8474, 6624],
  ['right_heel', 8635, 6787],
  ['left_thumb', 5361, 2746],
  ['left_index', 4933, 2319],
  ['left_middle', 5058, 2445],
  ['left_ring', 5169, 2556],
  ['left_pinky', 5286, 2673],
  ['right_thumb', 8079, 6191],
  ['right_index', 7669, 5782],
  ['right_middle', 7794, 5905],
  ['right_ring', 7905, 6016],
  ['right_pinky', 8022, 6133],
];
const VERTEX_COUNTS = { smplx: 10475, smpl: 6890 };
/** Degrees to either side for which there is a contour. */
const MAX_TURN = (CONTOUR_TURNS - 1) / 2;

export interface BodyLandmarks {
  names: string[];
  /** [names, 3] */
  positions: Float32Array;
}

export interface LandmarkOptions {
  /** Adds the face's outline as seen from +Z, which slides over the cheeks as the neck turns. */
  contour?: boolean;
}

/** Those that the model has, in this order: 21 tips of the head, feet and hands, the face, its contour. */
export function bodyLandmarks(
  model: BodyModel,
  { vertices, rotations }: PosedBody,
  { contour }: LandmarkOptions = {},
): BodyLandmarks {
  const names: string[] = [];
  const positions: number[] = [];
  const mesh = model.kind === 'SMPL-X' ? 'smplx' : 'smpl';
  // On a mesh that was cut down or subdivided, the same numbers are other vertices.
  for (const [name, smplx, smpl] of model.vertexCount === VERTEX_COUNTS[mesh] ? TIPS : []) {
    const at = 3 * { smplx, smpl }[mesh];
    names.push(name);
    positions.push(...vertices.subarray(at, at + 3));
  }
  const add = (label: string, points: SurfacePoints, first: number, count: number): void => {
    for (let point = first; point < first + count; point++) {
      names.push(`${label}_${point - first}`);
      const corners = model.triangles.subarray(3 * points.triangles[point]).subarray(0, 3);
      const shares = points.barycentric.subarray(3 * point);
      for (let c = 0; c < 3; c++)
        positions.push(corners.reduce((sum, v, i) => sum + shares[i] * vertices[3 * v + c], 0));
    }
  };
  const { faceLandmarks, contourLandmarks } = model;
  if (faceLandmarks) add('face', faceLandmarks, 0, faceLandmarks.triangles.length);
  if (contour) {
    if (!contourLandmarks) {
      throw new Error(
        `This ${model.kind} file has no "dynamic_lmk_faces_idx"; leave out the contour, or use SMPL-X.`,
      );
    }
    const count = contourLandmarks.triangles.length / CONTOUR_TURNS;
    const turn = contourFor(rotations, model.jointNames.indexOf('neck'));
    add('contour', contourLandmarks, turn * count, count);
  }
  if (names.length > 0) return { names, positions: Float32Array.from(positions) };
  throw new Error(
    `This ${model.kind} file has no "lmk_faces_idx", nor a mesh with known landmarks; pick your own from the vertices.`,
  );
}

/** The contours run from straight ahead to 39° one way, and then from 1° to 39° the other. */
function contourFor(rotations: Float32Array, neck: number): number {
  const matrix = new Float64Array(9);
  quatToMatrix(matrix, 0, rotations, 4 * neck);
  const yaw = Math.atan2(matrix[6], Math.hypot(matrix[0], matrix[3]));
  const degrees = Math.max(-MAX_TURN, Math.min(MAX_TURN, Math.round((yaw * 180) / Math.PI)));
  return degrees < 0 ? MAX_TURN - degrees : degrees;
}
