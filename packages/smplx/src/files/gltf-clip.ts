import {
  type Accessor,
  type AnimationSampler,
  type Document,
  MathUtils,
  type Node,
} from '@gltf-transform/core';
import { checkRigSize, type RigClip, type RigNode, type RigPose } from '../retarget/rig.js';
import { normalizeQuat, slerpQuats } from '../rotations.js';
import { damaged } from './gltf-open.js';
import { checkFrameCount } from './limits.js';

/** For keyframed animation, which has no frame rate of its own. */
const DEFAULT_FPS = 30;
const WIDTHS = new Map<unknown, number>(Object.entries({ translation: 3, rotation: 4, scale: 3 }));

interface Track {
  times: ArrayLike<number>;
  /** [keys, width], or [keys, 3, width] for a spline: in-tangent, value, out-tangent. */
  values: ArrayLike<number>;
  width: number;
  interpolation: ReturnType<AnimationSampler['getInterpolation']>;
}

function floats(accessor: Accessor | null): ArrayLike<number> {
  const array = accessor?.getArray() ?? [];
  if (!accessor?.getNormalized()) return array;
  const type = accessor.getComponentType();
  return Float64Array.from(array).map((value) => MathUtils.decodeNormalizedInt(value, type));
}

function readTrack(sampler: AnimationSampler | null, width: number): Track {
  const times = floats(sampler?.getInput() ?? null);
  const values = floats(sampler?.getOutput() ?? null);
  const interpolation = sampler?.getInterpolation() ?? 'LINEAR';
  const perKey = interpolation === 'CUBICSPLINE' ? 3 * width : width;
  if (times.length === 0 || values.length !== times.length * perKey) {
    throw new Error(
      'An animation track has keys and values that do not match; export the file again.',
    );
  }
  if (!Number.isFinite(times[0] + times[times.length - 1])) damaged();
  return { times, values, width, interpolation };
}

/** The last key at or before `time`; the first key when there is none. */
function keyAt(times: ArrayLike<number>, time: number): number {
  let low = 0;
  let high = times.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

function sampleTrack(out: Float64Array, o: number, track: Track, time: number): void {
  const { times, values, width, interpolation } = track;
  const key = keyAt(times, time);
  const next = Math.min(key + 1, times.length - 1);
  const span = times[next] - times[key];
  const t = span > 0 && interpolation !== 'STEP' ? Math.max(0, time - times[key]) / span : 0;
  if (interpolation === 'CUBICSPLINE') {
    for (let c = 0; c < width; c++) {
      const from = (key * 3 + 1) * width + c;
      const to = (next * 3 + 1) * width + c;
      const tangents = (1 - t) * values[from + width] - t * values[to - width];
      out[o + c] =
        values[from] +
        t * t * (3 - 2 * t) * (values[to] - values[from]) +
        span * t * (1 - t) * tangents;
    }
  } else if (width === 4) {
    slerpQuats(out, o, values, key * 4, values, next * 4, t);
  } else {
    for (let c = 0; c < width; c++)
      out[o + c] = (1 - t) * values[key * width + c] + t * values[next * width + c];
  }
  if (width === 4) normalizeQuat(out, o, out, o);
}

/** The rate at which the densest track was sampled, even if an optimiser has since dropped keys. */
function inferFrameRate(tracks: Track[]): number {
  const { times } = tracks.reduce((a, b) => (b.times.length > a.times.length ? b : a));
  const steps = Float64Array.from(
    { length: times.length - 1 },
    (_, i) => times[i + 1] - times[i],
  ).sort();
  const median = steps[steps.length >> 1];
  if (!(median > 1 / 1000 && median < 1 / 9)) return DEFAULT_FPS;
  // Times are single precision, so the mean of the usual steps is truer than any one of them.
  const usual = steps.filter((step) => Math.abs(step - median) < median / 2);
  return Math.round((100 * usual.length) / usual.reduce((sum, step) => sum + step)) / 100;
}

/** A stretched or reflected bone has no rotation that describes it. */
function uniformScale(scale: ArrayLike<number>, node: Node): number {
  const [x, y, z] = [scale[0], scale[1], scale[2]];
  if (x >= 0 && Math.abs(y - x) + Math.abs(z - x) <= 0.02 * x) return x;
  throw new Error(
    `The node ${JSON.stringify(node.getName())} is stretched or mirrored; apply its scale before exporting.`,
  );
}

function numbers<T extends number[]>(values: T, length: number): T {
  return Array.isArray(values) && values.length === length && values.every(Number.isFinite)
    ? values
    : damaged();
}

/** The nodes whose scale reaches a bone, and must therefore be uniform. */
function nodesAbove(bones: (Node | null | undefined)[]): Set<Node> {
  const above = new Set<Node>();
  for (const bone of bones) {
    for (let at = bone?.getParentNode(); at && !above.has(at); at = at.getParentNode())
      above.add(at);
  }
  return above;
}

export interface GltfClip extends RigClip {
  /** [frames, 4] the local rotations of a node, by its index in the file, if it has any. */
  rotationsOf(node: number): Float64Array | undefined;
}

/**
 * The document's node trees, less the props and meshes that hang from them, under its one
 * animation. `humanoid` holds the file's index of each joint's node, where it declares them.
 */
export function gltfClip(document: Document, humanoid?: readonly number[]): GltfClip {
  const root = document.getRoot();
  const [animation] = root.listAnimations();
  const all = root.listNodes();
  const declared = new Set(humanoid?.map((node) => all[node]));
  const isProp = (node: Node | null): boolean =>
    !node || (node.getMesh() !== null && node.listChildren().length === 0 && !declared.has(node));
  const moved = animation.listChannels().map((channel) => channel.getTargetNode());
  const skinned = root.listSkins().flatMap((skin) => skin.listJoints());
  const scaling = nodesAbove([...declared, ...skinned, ...moved.filter((node) => !isProp(node))]);

  const indices = new Map<Node | null, number>();
  const nodes: RigNode[] = [];
  const queue = all.filter((node) => !node.getParentNode());
  for (const node of queue) {
    if (isProp(node)) continue;
    indices.set(node, nodes.length);
    const scale = numbers(node.getScale(), 3);
    nodes.push({
      name: node.getName(),
      parent: indices.get(node.getParentNode()) ?? -1,
      translation: numbers(node.getTranslation(), 3),
      rotation: numbers(node.getRotation(), 4),
      scale: scaling.has(node) ? uniformScale(scale, node) : scale[0],
    });
    for (const child of node.listChildren()) queue.push(child);
  }
  checkRigSize(nodes);

  const channels = animation.listChannels().flatMap((channel) => {
    const target = channel.getTargetNode();
    const path = channel.getTargetPath();
    const node = indices.get(target);
    const width = WIDTHS.get(path);
    if (!target || node === undefined || !width) return [];
    if (path === 'scale' && !scaling.has(target)) return [];
    return [{ target, node, path, track: readTrack(channel.getSampler(), width) }];
  });
  if (channels.length === 0) {
    throw new Error('The animation moves no bones; export it with its skeleton.');
  }
  const tracks = channels.map(({ track }) => track);
  const start = tracks.reduce((first, { times }) => Math.min(first, times[0]), Infinity);
  const end = tracks.reduce((last, { times }) => Math.max(last, times[times.length - 1]), start);
  const stated = animation.getExtras().fps;
  const fps = typeof stated === 'number' && stated > 0 ? stated : inferFrameRate(tracks);
  const frames = Math.round((end - start) * fps) + 1;
  checkFrameCount(frames);

  // Rounded as the keys were, so that a frame lands on its key exactly.
  const timeOf = (frame: number): number => Math.fround(start + frame / fps);
  const scale = new Float64Array(3);
  const sample = (frame: number, pose: RigPose): void => {
    const time = timeOf(frame);
    for (const { target, node, path, track } of channels) {
      if (path === 'rotation') sampleTrack(pose.rotations, node * 4, track, time);
      else if (path === 'translation') sampleTrack(pose.translations, node * 3, track, time);
      else {
        sampleTrack(scale, 0, track, time);
        pose.scales[node] = uniformScale(scale, target);
      }
    }
  };
  const rotationsOf = (node: number): Float64Array | undefined => {
    const channel = channels.find(
      ({ target, path }) => target === all[node] && path === 'rotation',
    );
    if (!channel) return undefined;
    const rotations = new Float64Array(frames * 4);
    for (let frame = 0; frame < frames; frame++)
      sampleTrack(rotations, frame * 4, channel.track, timeOf(frame));
    return rotations;
  };
  return {
    nodes,
    fps,
    frames,
    sample,
    rotationsOf,
    humanoid: humanoid?.map((node) => indices.get(all[node]) ?? -1),
  };
}
