// The forward pass: shape, expression, pose correctives, kinematics and skinning.
import { axisAngleToQuat, multiplyQuats, quatToMatrix, rotateVector } from '../rotations.js';
import { addBlendShapes, regress } from './linear.js';
import type { BodyModel, SparseRows } from './model.js';
import { checkNumbers, fullPose, type BodyParameters } from './parameters.js';

/** One person: a model with their betas applied, at rest. */
export interface Body {
  model: BodyModel;
  /** [V, 3] */
  vertices: Float32Array;
  /** [J, 3] */
  joints: Float32Array;
}

export interface PosedBody {
  /** [V, 3] */
  vertices: Float32Array;
  /** [J, 3] one for each of the model's `jointNames`, and no landmarks. */
  joints: Float32Array;
  /** [J, 4] how each joint is turned in the world, as quaternions, xyzw. */
  rotations: Float32Array;
}

/** Betas that are left out are zero. */
export function shapeBody(model: BodyModel, betas: ArrayLike<number> = []): Body {
  const vertices = model.template.slice();
  addBlendShapes(vertices, model.shapeDirections, checkNumbers('betas', betas, 0, model.betaCount));
  return { model, vertices, joints: regress(model.regressor, vertices) };
}

/** The body at rest with an expression, which moves its joints too. */
export function withExpression(body: Body, expression: ArrayLike<number> = []): Body {
  const { model } = body;
  const amounts = checkNumbers('expression', expression, 0, model.expressionCount);
  if (amounts.length === 0) return body;
  const vertices = body.vertices.slice();
  addBlendShapes(vertices, model.shapeDirections, amounts, model.betaCount);
  return { model, vertices, joints: regress(model.regressor, vertices) };
}

export function poseBody(body: Body, parameters: BodyParameters = {}): PosedBody {
  const { model } = body;
  const pose = fullPose(model, parameters);
  const translation = checkNumbers('translation', parameters.translation ?? [0, 0, 0], 3);
  const rest = withExpression(body, parameters.expression);
  const local = new Float64Array(4 * model.parents.length);
  for (const joint of model.parents.keys()) axisAngleToQuat(local, 4 * joint, pose, 3 * joint);

  const vertices = rest.vertices.slice();
  addBlendShapes(vertices, model.poseDirections, poseFeatures(local));
  const { joints, rotations, moves } = poseSkeleton(rest, local, translation);
  skin(vertices, model.weights, moves);
  return { vertices, joints: new Float32Array(joints), rotations: new Float32Array(rotations) };
}

/** [J - 1, 9] R - I for each joint but the root. */
function poseFeatures(local: Float64Array): Float64Array {
  const features = new Float64Array(9 * (local.length / 4 - 1));
  for (let at = 0; at < features.length; at += 9) {
    quatToMatrix(features, at, local, 4 + (4 * at) / 9);
    for (const diagonal of [0, 4, 8]) features[at + diagonal] -= 1;
  }
  return features;
}

/** `moves` is [J, 12]: the matrix and then the shift that take each joint's skin from rest. */
function poseSkeleton(rest: Body, local: Float64Array, translation: Float64Array) {
  const { parents } = rest.model;
  const joints = new Float64Array(rest.joints);
  const rotations = local.slice();
  const moves = new Float64Array(12 * parents.length);
  const vector = new Float64Array(3);
  parents.forEach((parent, joint) => {
    const at = 3 * joint;
    if (parent < 0) {
      for (let c = 0; c < 3; c++) joints[c] += translation[c];
    } else {
      for (let c = 0; c < 3; c++) vector[c] = rest.joints[at + c] - rest.joints[3 * parent + c];
      rotateVector(vector, 0, rotations, 4 * parent, vector, 0);
      for (let c = 0; c < 3; c++) joints[at + c] = joints[3 * parent + c] + vector[c];
      multiplyQuats(rotations, 4 * joint, rotations, 4 * parent, local, 4 * joint);
    }
    quatToMatrix(moves, 12 * joint, rotations, 4 * joint);
    rotateVector(vector, 0, rotations, 4 * joint, rest.joints, at);
    for (let c = 0; c < 3; c++) moves[12 * joint + 9 + c] = joints[at + c] - vector[c];
  });
  return { joints, rotations, moves };
}

/** Linear blend skinning, in place. */
function skin(
  points: Float32Array,
  { starts, columns, values }: SparseRows,
  m: Float64Array,
): void {
  for (let vertex = 0, at = 0; at < points.length; vertex++, at += 3) {
    const x = points[at];
    const y = points[at + 1];
    const z = points[at + 2];
    let sumX = 0;
    let sumY = 0;
    let sumZ = 0;
    for (let i = starts[vertex]; i < starts[vertex + 1]; i++) {
      const j = 12 * columns[i];
      sumX += values[i] * (m[j] * x + m[j + 1] * y + m[j + 2] * z + m[j + 9]);
      sumY += values[i] * (m[j + 3] * x + m[j + 4] * y + m[j + 5] * z + m[j + 10]);
      sumZ += values[i] * (m[j + 6] * x + m[j + 7] * y + m[j + 8] * z + m[j + 11]);
    }
    points[at] = sumX;
    points[at + 1] = sumY;
    points[at + 2] = sumZ;
  }
}
