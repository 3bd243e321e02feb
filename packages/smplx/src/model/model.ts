import { BODY_JOINT_COUNT, JOINT, JOINT_NAMES } from '../joints.js';

export type BodyModelKind = 'SMPL' | 'SMPL-H' | 'SMPL-X' | 'FLAME';

/** A statistical model of a body or a head, with V vertices and J joints. Treat it as read-only. */
export interface BodyModel {
  kind: BodyModelKind;
  /** In the order of a pose. A parent always precedes its children. */
  jointNames: readonly string[];
  /** -1 for the root. */
  parents: readonly number[];
  vertexCount: number;
  betaCount: number;
  expressionCount: number;
  /** [triangles, 3] */
  triangles: Uint32Array;
  /** [V, 3] the mean shape, at rest. */
  template: Float32Array;
  /** [V, 3, betaCount + expressionCount] */
  shapeDirections: Float32Array;
  /** [V, 3, 9 (J - 1)] */
  poseDirections: Float32Array;
  /** [J, V] each joint as a mean of vertices. */
  regressor: SparseRows;
  /** [V, J] */
  weights: SparseRows;
  /** Absent from SMPL and FLAME, and from SMPL-H until MANO's are added. */
  hands?: Record<Side, HandSpace>;
  /** The points of the face that are fixed to it. */
  faceLandmarks?: SurfacePoints;
  /** The face's outline: 79 sets of points, each for a degree of the neck's turn. */
  contourLandmarks?: SurfacePoints;
}

export type Side = 'left' | 'right';

export interface HandSpace {
  /** [45] the axis-angle numbers of a relaxed hand. */
  mean: Float32Array;
  /** [components, 45] */
  components: Float32Array;
}

export interface SurfacePoints {
  /** [points] */
  triangles: Uint32Array;
  /** [points, 3] */
  barycentric: Float32Array;
}

/** The entries of a matrix that are not zero. Row r has those from `starts[r]` up to `starts[r + 1]`. */
export interface SparseRows {
  starts: Uint32Array;
  columns: Uint32Array;
  values: Float32Array;
}

/** The axis-angle numbers of one hand's 15 joints. */
export const HAND_SIZE = 45;
export const CONTOUR_TURNS = 79;

export function jointNamesOf(kind: BodyModelKind): readonly string[] {
  const body = JOINT_NAMES.slice(0, BODY_JOINT_COUNT);
  return {
    SMPL: [...body, 'left_hand', 'right_hand'],
    'SMPL-H': [...body, ...JOINT_NAMES.slice(JOINT.left_index1)],
    'SMPL-X': JOINT_NAMES,
    FLAME: ['root', 'neck', 'jaw', 'left_eye_smplhf', 'right_eye_smplhf'],
  }[kind];
}
