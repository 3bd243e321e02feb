import type { ReadonlyQuat, ReadonlyVec3 } from 'gl-matrix';
import { multiplyQuats, rotateVector } from '../rotations.js';

/** A node of somebody else's skeleton, with its rest transform relative to its parent. */
export interface RigNode {
  name: string;
  /** An earlier node, or -1. */
  parent: number;
  translation: ReadonlyVec3;
  rotation: ReadonlyQuat;
  scale: number;
}

/** Every node's transform. */
export interface RigPose {
  /** [nodes, 3] */
  translations: Float64Array;
  /** [nodes, 4] */
  rotations: Float64Array;
  /** [nodes] */
  scales: Float64Array;
}

/** An animation on any humanoid skeleton, in any unit and with any rest pose. */
export interface RigClip {
  nodes: readonly RigNode[];
  fps: number;
  frames: number;
  /**
   * [55] each joint's node or -1, where the file declares a VRM humanoid. Its rest pose is then
   * VRM's T-pose: on the floor at y = 0, with the shoulders let down.
   */
  humanoid?: readonly number[];
  /** Whether +Y is known to be up in the frames. Otherwise it is judged from how the person stands. */
  isYUp?: boolean;
  /** Overwrites the local transforms that move. `pose` starts as the rest pose. */
  sample(frame: number, pose: RigPose): void;
}

export function restPose(nodes: readonly RigNode[]): RigPose {
  return {
    translations: Float64Array.from(nodes.flatMap((node) => [...node.translation])),
    rotations: Float64Array.from(nodes.flatMap((node) => [...node.rotation])),
    scales: Float64Array.from(nodes, (node) => node.scale),
  };
}

/** Turns local transforms into world ones. */
export function toWorld(
  nodes: readonly RigNode[],
  local: RigPose,
  world = restPose(nodes),
): RigPose {
  const { translations, rotations, scales } = world;
  translations.set(local.translations);
  rotations.set(local.rotations);
  scales.set(local.scales);
  for (let node = 0; node < nodes.length; node++) {
    const { parent } = nodes[node];
    if (parent < 0) continue;
    rotateVector(translations, node * 3, rotations, parent * 4, translations, node * 3);
    for (let c = 0; c < 3; c++) {
      translations[node * 3 + c] =
        translations[parent * 3 + c] + scales[parent] * translations[node * 3 + c];
    }
    multiplyQuats(rotations, node * 4, rotations, parent * 4, rotations, node * 4);
    scales[node] *= scales[parent];
  }
  return world;
}

export function positionOf({ translations }: RigPose, node: number): [number, number, number] {
  return [translations[node * 3], translations[node * 3 + 1], translations[node * 3 + 2]];
}

export function rotationOf({ rotations }: RigPose, node: number): [number, number, number, number] {
  const at = node * 4;
  return [rotations[at], rotations[at + 1], rotations[at + 2], rotations[at + 3]];
}

/** From the root down to the node itself. */
export function pathTo(nodes: readonly RigNode[], node: number): number[] {
  const path: number[] = [];
  for (let at = node; at >= 0; at = nodes[at].parent) path.push(at);
  return path.reverse();
}

/** The node's descendants, parents first; none for -1. */
export function nodesBelow(nodes: readonly RigNode[], node: number): number[] {
  if (node < 0) return [];
  const family = new Set([node]);
  nodes.forEach(({ parent }, child) => family.has(parent) && family.add(child));
  return [...family].slice(1);
}

/** A film rig with a full face has about 1,000 bones, 30 deep. */
const MAX_NODES = 10_000;
const MAX_DEPTH = 200;

export function checkRigSize(nodes: readonly RigNode[]): void {
  const depths: number[] = [];
  for (const { parent } of nodes) depths.push((depths[parent] ?? 0) + 1);
  if (nodes.length > MAX_NODES || depths.some((depth) => depth > MAX_DEPTH)) {
    throw new Error(
      `The file has over ${MAX_NODES} nodes, or nests them over ${MAX_DEPTH} deep; export the skeleton alone.`,
    );
  }
}

/** Turns a pose in the world about the origin. */
export function turnPose({ translations, rotations, scales }: RigPose, turn: ReadonlyQuat): void {
  for (let node = 0; node < scales.length; node++) {
    rotateVector(translations, node * 3, turn, 0, translations, node * 3);
    multiplyQuats(rotations, node * 4, turn, 0, rotations, node * 4);
  }
}

/** The most frames that are looked at to learn about a clip as a whole. */
const SURVEY_FRAMES = 120;

/** World poses spread evenly over the clip. */
export function surveyPoses(clip: RigClip): RigPose[] {
  const count = Math.min(clip.frames, SURVEY_FRAMES);
  const local = restPose(clip.nodes);
  return Array.from({ length: count }, (_, i) => {
    clip.sample(Math.floor(((i + 0.5) * clip.frames) / count), local);
    return toWorld(clip.nodes, local);
  });
}
