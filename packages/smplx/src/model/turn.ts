import {
  axisAngleToQuat,
  multiplyQuats,
  normalizeQuat,
  quatToAxisAngle,
  rotateVector,
} from '../rotations.js';
import { withExpression, type Body } from './body.js';
import { checkNumbers, fullPose, type BodyParameters } from './parameters.js';

/**
 * The parameters of the same posed body, turned about the world's origin by a quaternion, xyzw.
 * The root turns about its own rest position, so turning the translation alone would shift the body.
 */
export function turnParameters(
  body: Body,
  parameters: BodyParameters,
  rotation: ArrayLike<number>,
): BodyParameters {
  const turn = checkNumbers('the rotation', rotation, 4);
  normalizeQuat(turn, 0, turn, 0);
  const pose = fullPose(body.model, { pose: parameters.pose });
  const root = new Float64Array(4);
  axisAngleToQuat(root, 0, pose, 0);
  multiplyQuats(root, 0, turn, 0, root, 0);
  quatToAxisAngle(pose, 0, root, 0);

  const { joints } = withExpression(body, parameters.expression);
  const translation = checkNumbers('translation', parameters.translation ?? [0, 0, 0], 3);
  const place = translation.map((value, c) => value + joints[c]);
  rotateVector(place, 0, turn, 0, place, 0);
  return { ...parameters, pose, translation: place.map((value, c) => value - joints[c]) };
}
