import { readFileSync } from 'node:fs';
import { plantFeet, Puppet } from '@dyad/smplx';
import { testData } from '@dyad/testing';
import { VRMUtils } from '@pixiv/three-vrm';
import { gesturing, load, locator, show } from './avatar-rigs.js';

export const [X, Y, Z] = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];
export const standing = gesturing(1, 4);
plantFeet(standing);
export const avatar = (context, name: string) =>
  readFileSync(testData(context, 'bodies/avatars', name));

export async function rigged(file, options?) {
  const gltf = await load(file);
  const puppet = new Puppet(gltf.parser.json, options);
  const play = (motion, frame = 0, face?) => show(gltf, puppet, motion, frame, face);
  return { gltf, puppet, play, at: locator(gltf, puppet) };
}

/** Gives a rig a triangle with five nameless morph targets, and a VRM's expressions for them. */
export function withFace(json) {
  const uri = `data:application/octet-stream;base64,${Buffer.alloc(36).toString('base64')}`;
  const node = json.nodes.push({ mesh: 0 }) - 1;
  json.scenes[0].nodes.push(node);
  const expressions = [
    ['aa', 'a', 4, 0.5],
    ['oh', 'o', 1, 1],
    ['ih', 'i', 0, 1],
    ['blink', 'blink', 3, 1],
  ] as const;
  const { VRM, VRMC_vrm } = json.extensions;
  if (VRM) {
    const blendShapeGroups = expressions.map(([name, presetName, index, weight]) => ({
      presetName,
      isBinary: name === 'blink',
      binds: [{ mesh: 0, index, weight: 100 * weight }],
    }));
    VRM.blendShapeMaster = { blendShapeGroups };
  } else {
    const presets = expressions.map(([name, , index, weight]) => [
      name,
      { isBinary: name === 'blink', morphTargetBinds: [{ node, index, weight }] },
    ]);
    VRMC_vrm.expressions = { preset: Object.fromEntries(presets) };
  }
  return {
    ...json,
    buffers: [{ uri, byteLength: 36 }],
    bufferViews: [{ buffer: 0, byteLength: 36 }],
    accessors: [
      {
        bufferView: 0,
        componentType: 5126,
        count: 3,
        type: 'VEC3',
        min: [0, 0, 0],
        max: [0, 0, 0],
      },
    ],
    meshes: [
      { primitives: [{ attributes: { POSITION: 0 }, targets: Array(5).fill({ POSITION: 0 }) }] },
    ],
  };
}

// three.js reports the progress of a data URI with this class, which Node lacks.
globalThis.ProgressEvent ??= class extends Event {} as never;

/** Plays a frame as docs/avatars.md does with three-vrm. */
export async function onThreeVrm(file, motion, face?) {
  const gltf = await load(file, { asVrm: true });
  const { vrm } = gltf.userData;
  VRMUtils.rotateVRM0(vrm);
  const puppet = new Puppet(gltf.parser.json);
  const { bones, expressions } = puppet.vrmPose(motion, 0, face);
  vrm.humanoid.setNormalizedPose(bones);
  for (const [name, weight] of Object.entries(expressions))
    vrm.expressionManager.setValue(name, weight);
  vrm.update(0);
  return { gltf, vrm, puppet, at: locator(gltf, puppet) };
}
