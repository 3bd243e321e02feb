import { HAND_SIZE, type BodyModel, type HandSpace, type Side } from './model.js';

/** What poses a body. Whatever is left out is zero. */
export interface BodyParameters {
  /** [J, 3] axis-angle radians against each joint's parent, the root first, as in AMASS's `poses`. */
  pose?: ArrayLike<number>;
  /** [3] added last, so the root ends at its rest position plus this. */
  translation?: ArrayLike<number>;
  /** Up to the model's `expressionCount`. */
  expression?: ArrayLike<number>;
  /** Weights of each hand's first principal components, which replace its part of `pose`. */
  handCoefficients?: Partial<Record<Side, ArrayLike<number>>>;
  /**
   * What a hand of zeros is: `relaxed` adds the model's mean hand. By default angles are from
   * `flat`, as in a `Motion`, and coefficients from `relaxed`, about which they were found.
   */
  hands?: 'flat' | 'relaxed';
}

/** [J, 3] the axis-angle pose that the parameters stand for, from flat hands. */
export function fullPose(
  model: BodyModel,
  { pose: given, handCoefficients, hands }: BodyParameters,
): Float64Array {
  const size = 3 * model.parents.length;
  const pose = given ? checkNumbers('pose', given, size) : new Float64Array(size);
  if (hands !== undefined && hands !== 'flat' && hands !== 'relaxed')
    throw new Error(`The hands cannot be "${hands}"; give "flat" or "relaxed".`);
  for (const side of ['left', 'right'] as const) {
    const coefficients = handCoefficients?.[side];
    const isRelaxed = hands ? hands === 'relaxed' : coefficients !== undefined;
    if (!coefficients && !isRelaxed) continue;
    const { mean, components } = handOf(model, side, coefficients ? 'components' : 'mean');
    const hand = pose
      .subarray(3 * model.jointNames.indexOf(`${side}_index1`))
      .subarray(0, HAND_SIZE);
    if (coefficients) {
      hand.fill(0);
      const most = components.length / HAND_SIZE;
      checkNumbers(`the ${side} hand's coefficients`, coefficients, 0, most).forEach(
        (amount, row) => {
          for (let i = 0; i < HAND_SIZE; i++) hand[i] += amount * components[row * HAND_SIZE + i];
        },
      );
    }
    // The models add the numbers, and do not compose the rotations.
    for (let i = 0; isRelaxed && i < HAND_SIZE; i++) hand[i] += mean[i];
  }
  return pose;
}

function handOf({ kind, hands }: BodyModel, side: Side, need: keyof HandSpace): HandSpace {
  if (hands) return hands[side];
  if (kind === 'SMPL' || kind === 'FLAME')
    throw new Error(`${kind} has no fingers; leave out "handCoefficients" and "hands".`);
  throw new Error(
    `This ${kind} file has no "hands_${need}${side[0]}"; give flat hands as 45 angles each in "pose", or pass MANO's two files to readBodyModel.`,
  );
}

/** A copy of `values`, once they are known to be finite and from `least` to `most` in number. */
export function checkNumbers(
  name: string,
  values: ArrayLike<number>,
  least: number,
  most = least,
): Float64Array {
  if (!(values.length >= least && values.length <= most)) {
    const count = least === most ? most : `at most ${most}`;
    throw new Error(`There are ${values.length} numbers for ${name}; the model takes ${count}.`);
  }
  const numbers = new Float64Array(values);
  if (numbers.every(Number.isFinite)) return numbers;
  throw new Error(`There is NaN or infinity in ${name}; give a flat list of finite numbers.`);
}
