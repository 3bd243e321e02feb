import type { NumberArray } from '../files/npy.js';
import { openArchive, type Archive } from './archive.js';
import {
  CONTOUR_TURNS,
  HAND_SIZE,
  jointNamesOf,
  type BodyModel,
  type BodyModelKind,
  type HandSpace,
  type Side,
  type SparseRows,
  type SurfacePoints,
} from './model.js';

const KINDS: Record<number, BodyModelKind | undefined> = {
  24: 'SMPL',
  52: 'SMPL-H',
  55: 'SMPL-X',
  5: 'FLAME',
};
const MANO_JOINTS = 16;
/** How many shape columns are betas and expression, in today's files and in the first ones. */
const COLUMNS = { full: { betas: 300, expression: 100 }, early: { betas: 10, expression: 10 } };
/** In a shape, a size that may be anything. */
const ANY = -1;

export interface BodyModelOptions {
  /** `MANO_LEFT.pkl` and `MANO_RIGHT.pkl`, for the hand means and components that SMPL-H comes without. */
  mano?: Record<Side, Uint8Array>;
}

/** Reads an SMPL, SMPL-H, SMPL-X or FLAME file, `.npz` or `.pkl`. Nothing in a pickle is run. */
export function readBodyModel(bytes: Uint8Array, { mano }: BodyModelOptions = {}): BodyModel {
  const file = openArchive(bytes);
  const template = required(file, 'v_template', [ANY, 3]);
  const tree = required(file, 'kintree_table', [2, ANY]);
  const [[vertexCount], [, joints]] = [template.shape, tree.shape];
  const kind = kindOf(joints);
  const triangles = toIndices('f', required(file, 'f', [ANY, 3]), vertexCount);
  const points = (prefix: string, turns: number[]): SurfacePoints | undefined =>
    readPoints(file, prefix, turns, triangles.length / 3);
  const hasFingers = kind === 'SMPL-H' || kind === 'SMPL-X';
  if (mano && !hasFingers) throw new Error(`${kind} has no fingers; leave out the MANO files.`);
  return {
    kind,
    jointNames: jointNamesOf(kind),
    parents: parentsOf(tree.values.subarray(0, joints)),
    vertexCount,
    triangles,
    template: template.values,
    ...splitShapes(kind, required(file, 'shapedirs', [vertexCount, 3, ANY])),
    poseDirections: required(file, 'posedirs', [vertexCount, 3, 9 * (joints - 1)]).values,
    regressor: toSparse(required(file, 'J_regressor', [joints, vertexCount])),
    weights: toSparse(required(file, 'weights', [vertexCount, joints])),
    hands: mano ? readMano(mano) : hasFingers ? readHands(file) : undefined,
    faceLandmarks: points('lmk', []),
    contourLandmarks: points('dynamic_lmk', [CONTOUR_TURNS]),
  };
}

function kindOf(joints: number): BodyModelKind {
  const kind = KINDS[joints];
  if (kind) return kind;
  const what = joints === MANO_JOINTS ? 'This is a MANO hand' : `The model has ${joints} joints`;
  throw new Error(`${what}; give SMPL (24 joints), SMPL-H (52), SMPL-X (55) or FLAME (5).`);
}

function optional(file: Archive, name: string, shape: number[]): NumberArray | undefined {
  const array = file(name);
  if (!array) return undefined;
  const fits = (size: number, axis: number): boolean =>
    shape[axis] === ANY ? size > 0 : size === shape[axis];
  if (array.shape.length !== shape.length || !array.shape.every(fits)) {
    const wanted = shape.map((size) => (size === ANY ? 'n' : size));
    throw new Error(
      `The array "${name}" has the shape (${array.shape.join(', ')}) and must be (${wanted.join(', ')}); give the model's file as it was distributed.`,
    );
  }
  if (isFinite(array.values)) return array;
  throw new Error(`The array "${name}" holds NaN or infinity; download the model again.`);
}

function isFinite(values: Float32Array): boolean {
  // `every` would take five times as long over millions of numbers.
  for (let i = 0; i < values.length; i++) if (!Number.isFinite(values[i])) return false;
  return true;
}

function required(file: Archive, name: string, shape: number[]): NumberArray {
  const array = optional(file, name, shape);
  if (array) return array;
  throw new Error(
    `The file has no "${name}", so it is not a whole model; unpack the download, and give a file such as SMPLX_NEUTRAL.npz.`,
  );
}

function toIndices(name: string, { values }: NumberArray, count: number): Uint32Array {
  const stray = values.find((index) => !(Number.isInteger(index) && index >= 0 && index < count));
  if (stray === undefined) return new Uint32Array(values);
  throw new Error(
    `The array "${name}" holds ${stray}, and its indices must be from 0 to ${count - 1}; download the model again.`,
  );
}

/** The root's entry is whatever -1 became in the file's type. */
function parentsOf(row: Float32Array): number[] {
  return Array.from(row, (parent, joint) => {
    if (joint === 0) return -1;
    if (Number.isInteger(parent) && parent >= 0 && parent < joint) return parent;
    throw new Error(
      `In "kintree_table", joint ${joint} has the parent ${parent}, which does not come before it; download the model again.`,
    );
  });
}

function splitShapes(
  kind: BodyModelKind,
  { shape: [vertices, , width], values }: NumberArray,
): Pick<BodyModel, 'betaCount' | 'expressionCount' | 'shapeDirections'> {
  if (kind === 'SMPL' || kind === 'SMPL-H')
    return { betaCount: width, expressionCount: 0, shapeDirections: values };
  const { full, early } = COLUMNS;
  const { betas, expression } = width >= full.betas + full.expression ? full : early;
  const [betaCount, kept] = [Math.min(width, betas), Math.min(width, betas + expression)];
  for (let row = 1; kept < width && row < 3 * vertices; row++)
    values.copyWithin(row * kept, row * width, row * width + kept);
  const shapeDirections = values.subarray(0, 3 * vertices * kept);
  return { betaCount, expressionCount: kept - betaCount, shapeDirections };
}

function toSparse({ shape: [rows, width], values: dense }: NumberArray): SparseRows {
  const count = dense.reduce((sum, value) => sum + Number(value !== 0), 0);
  const starts = new Uint32Array(rows + 1);
  const [columns, values] = [new Uint32Array(count), new Float32Array(count)];
  for (let row = 0, at = 0; row < rows; starts[++row] = at) {
    for (let column = 0; column < width; column++) {
      if (dense[row * width + column] === 0) continue;
      columns[at] = column;
      values[at++] = dense[row * width + column];
    }
  }
  return { starts, columns, values };
}

function readHand(file: Archive, suffix: string): HandSpace | undefined {
  const mean = optional(file, `hands_mean${suffix}`, [HAND_SIZE]);
  const components = optional(file, `hands_components${suffix}`, [ANY, HAND_SIZE]);
  return mean && components && { mean: mean.values, components: components.values };
}

function readHands(file: Archive): BodyModel['hands'] {
  const [left, right] = [readHand(file, 'l'), readHand(file, 'r')];
  return left && right && { left, right };
}

function readMano(files: Record<Side, Uint8Array>): BodyModel['hands'] {
  const [left, right] = (['left', 'right'] as const).map((side) => {
    const hand = readHand(openArchive(files[side]), '');
    if (hand) return hand;
    throw new Error(
      `The ${side} hand's file has no "hands_mean" and "hands_components"; give MANO_${side.toUpperCase()}.pkl.`,
    );
  });
  return { left, right };
}

function readPoints(
  file: Archive,
  prefix: string,
  turns: number[],
  triangleCount: number,
): SurfacePoints | undefined {
  const name = `${prefix}_faces_idx`;
  const triangles = optional(file, name, [...turns, ANY]);
  if (!triangles) return undefined;
  return {
    triangles: toIndices(name, triangles, triangleCount),
    barycentric: required(file, `${prefix}_bary_coords`, [...triangles.shape, 3]).values,
  };
}
