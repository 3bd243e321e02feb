import { dig, type Json, listOf, objectOf } from './avatar-json.js';
import type { SceneNode } from './scene-nodes.js';

/** The weights in one frame of a face track, in order. Each runs from 0 to 1. */
export const FACE_SHAPES = ['open', 'round', 'spread', 'blink'] as const;
export type FaceShape = (typeof FACE_SHAPES)[number];

/** A morph target that a face shape drives. */
export interface FaceTarget {
  /** The node that has the mesh, among the file's nodes, and the target among the mesh's. */
  node: number;
  target: number;
  /** Empty where the file gives none. */
  name: string;
  /** The target's weight when each of `FACE_SHAPES` is at 1. */
  gains: number[];
  /** Whether it is meant to be fully on or off. */
  isBinary: boolean;
}

/**
 * What avatars call each shape, best first: ARKit's names, which are ours; Oculus's visemes; those
 * of VALID and Autodesk's Character Generator; and VRoid's. Some exporters put a deformer's name first.
 */
const TARGET_NAMES: Record<FaceShape, RegExp[]> = {
  open: [/^jaw_?Open$/i, /^(viseme_|v_)?aa$/i, /^(t_)?AE_AA_h$/, /MTH_A$/, /^mouthOpen$/i],
  round: [/^mouth_?Pucker$/i, /^(viseme_|v_)?(U|ou)$/i, /^(t_)?UW_U_h$/, /MTH_U$/],
  spread: [
    /^mouth_?Stretch_?(L|R|Left|Right)?$/i,
    /^(viseme_|v_)?(I|ih)$/i,
    /^(t_)?TD_I_h$/,
    /MTH_I$/,
  ],
  blink: [
    /^eye_?Blink_?(L|R|Left|Right)$/i,
    /^(blink|eyesClosed)$/i,
    /^[LR]eyeClose_h$/,
    /EYE_Close$/,
  ],
};

/** VRM 1.0's expressions for each shape, best first, beside VRM 0.x's presets. */
const EXPRESSIONS: Record<FaceShape, Record<string, string>[]> = {
  open: [{ aa: 'a' }],
  round: [{ ou: 'u' }, { oh: 'o' }],
  spread: [{ ih: 'i' }, { ee: 'e' }],
  blink: [{ blink: 'blink' }, { blinkLeft: 'blink_l', blinkRight: 'blink_r' }],
};

/** For each of a mesh's morph targets, the index in `FACE_SHAPES` that drives it, or -1. */
export function matchMorphTargets(names: readonly string[]): number[] {
  const bare = names.map((name) => name.slice(name.lastIndexOf('.') + 1));
  const families = FACE_SHAPES.map((shape) =>
    TARGET_NAMES[shape].find((family) => bare.some((name) => family.test(name))),
  );
  return bare.map((name) => families.findIndex((family) => family?.test(name)));
}

/** Our `open` is a loud vowel. At 1, VALID's mouth gapes, and the jaw of a whole ARKit set yawns. */
function gainOf(name: string, isArkit: boolean): number {
  return /AE_AA_h$/.test(name) || (isArkit && /jaw_?Open$/i.test(name)) ? 0.6 : 1;
}

/** A name for each of a mesh's targets. Exporters of VRM 0.x keep them on its primitives. */
function targetNamesOf(mesh: unknown): string[] {
  const primitive = objectOf(listOf(objectOf(mesh).primitives)[0]);
  const names = listOf(dig(mesh, 'extras').targetNames ?? dig(primitive, 'extras').targetNames);
  return listOf(primitive.targets).map((_, i) => (typeof names[i] === 'string' ? names[i] : ''));
}

interface Expression {
  binds: { node?: unknown; mesh?: unknown; index: unknown; weight: number }[];
  isBinary: boolean;
  /** One that changes only colours or textures is still there for a VRM player. */
  isEmpty: boolean;
}

function expressionOf(file: Json, name: string, oldName: string): Expression {
  const { VRMC_vrm, VRM } = dig(file, 'extensions');
  const groups = listOf(dig(VRM, 'blendShapeMaster').blendShapeGroups).map(objectOf);
  const json = VRMC_vrm
    ? dig(VRMC_vrm, 'expressions', 'preset', name)
    : objectOf(groups.find(({ presetName }) => presetName === oldName));
  const binds = listOf(json.morphTargetBinds ?? json.binds).map((bind) => {
    const { node, mesh, index, weight } = objectOf(bind);
    const full = VRMC_vrm ? 1 : 100;
    return { node, mesh, index, weight: Number.isFinite(weight) ? (weight as number) / full : 1 };
  });
  const others = [json.materialColorBinds, json.textureTransformBinds, json.materialValues];
  const isEmpty = binds.length === 0 && others.every((list) => listOf(list).length === 0);
  return { binds, isBinary: json.isBinary === true, isEmpty };
}

/** For each of `FACE_SHAPES`, the expressions of a VRM that show it, by their VRM 1.0 names. */
export function faceExpressions(file: Json): Map<string, Expression>[] {
  return FACE_SHAPES.map((shape) => {
    const choices = EXPRESSIONS[shape].map((names) =>
      Object.entries(names)
        .map(([name, oldName]) => [name, expressionOf(file, name, oldName)] as const)
        .filter(([, { isEmpty }]) => !isEmpty),
    );
    return new Map(choices.find((found) => found.length > 0));
  });
}

/** Every morph target that the face drives: by a VRM's own expressions, or else by its name. */
export function faceTargets(file: Json, nodes: readonly SceneNode[]): FaceTarget[] {
  const declared = faceExpressions(file).map((expressions) =>
    [...expressions.values()].flatMap(({ binds, isBinary }) =>
      binds.map((bind) => ({ ...bind, isBinary })),
    ),
  );
  return nodes.flatMap(({ index: node, json: { mesh } }) => {
    const names = typeof mesh === 'number' ? targetNamesOf(listOf(file.meshes)[mesh]) : [];
    const named = matchMorphTargets(names);
    const isArkit = names.some((name) => /jaw_?Forward$/i.test(name));
    return names.flatMap((name, target) => {
      let isBinary = false;
      const gains = declared.map((binds, shape) => {
        if (binds.length === 0) return named[target] === shape ? gainOf(name, isArkit) : 0;
        const bind = binds.find(
          (one) => one.index === target && (one.node === node || one.mesh === mesh),
        );
        isBinary ||= bind?.isBinary ?? false;
        return bind?.weight ?? 0;
      });
      return gains.some(Boolean) ? { node, target, name, gains, isBinary } : [];
    });
  });
}

/** A target's weight for the four weights of a face, which begin `at`. */
export function targetWeight(
  { gains, isBinary }: Pick<FaceTarget, 'gains' | 'isBinary'>,
  face: ArrayLike<number>,
  at = 0,
): number {
  let weight = 0;
  for (let shape = 0; shape < gains.length; shape++) {
    const value = face[at + shape];
    weight += gains[shape] * (isBinary ? Number(value > 0.5) : value);
  }
  return Math.min(1, Math.max(0, weight));
}
