import * as routines from '../../generated/routines.js';
import * as shaders from '../../generated/shaders.js';
import { dispatch, emptyLike, expectType, kernel, mismatch } from '../../operation.js';
import { asRows, sameShape, type Shape } from '../../shape.js';
import type { Tensor } from '../../tensor.js';
import { floatsFor } from '../shared/floats.js';

const TEAM = { hardware: { group: 256, lanes: 4 }, software: { group: 8, lanes: 1 } };

const search = kernel(routines.residualCodes, (args) => {
  const { quads, width } = floatsFor(args.width);
  const team = args.x.device.traits.software ? TEAM.software : TEAM.hardware;
  dispatch(shaders.nearestCode, { ...args, ...team, quads, width: args.width / width }, args.rows);
});

/** The codes of x [..., width] in `stages` codebooks of `codes` rows each, as [..., ...last]. */
function codesOf(x: Tensor, codebook: Tensor, stages: number, codes: number, last: Shape): Tensor {
  const out = x.device.empty([...x.shape.slice(0, -1), ...last], 'int32');
  const rest = emptyLike(x);
  search({ ...asRows(x.shape), x, codebook, rest, out, stages, codes });
  rest.dispose();
  return out;
}

/**
 * For each row of x [..., width], the int32 index of the nearest row of codebook [codes, width];
 * the first of equals. Distances are sums of squared differences, which do not cancel.
 */
export function nearestCode(x: Tensor, codebook: Tensor): Tensor {
  expectType('nearestCode', 'float32', { x, codebook });
  const [codes] = codebook.shape;
  if (!codes || !sameShape(codebook.shape, [codes, asRows(x.shape).width])) {
    throw mismatch('nearestCode', 'x [..., width] and codebook [codes, width]', { x, codebook });
  }
  return codesOf(x, codebook, 1, codes, []);
}

/**
 * x [..., width] and codebooks [stages, codes, width] -> int32 [..., stages]: each stage's nearest
 * code to what the stages before it left over.
 */
export function residualCodes(x: Tensor, codebooks: Tensor): Tensor {
  expectType('residualCodes', 'float32', { x, codebooks });
  const [stages, codes] = codebooks.shape;
  if (!codes || !sameShape(codebooks.shape, [stages, codes, asRows(x.shape).width])) {
    throw mismatch('residualCodes', 'x [..., width] and codebooks [stages, codes, width]', {
      x,
      codebooks,
    });
  }
  return codesOf(x, codebooks, stages, codes, [stages]);
}
