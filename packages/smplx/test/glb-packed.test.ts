import { readFileSync } from 'node:fs';
import { forwardKinematics, JOINT, type Motion } from '@dyad/smplx';
import { readGlbMotion, writeGlb, writeVrma } from '@dyad/smplx/gltf';
import { expectClose, seeded, testData } from '@dyad/testing';
import { Logger, WebIO } from '@gltf-transform/core';
import { ALL_EXTENSIONS, EXTMeshoptCompression } from '@gltf-transform/extensions';
import { MeshoptDecoder, MeshoptEncoder } from 'meshoptimizer';
import { Quaternion, Vector3 } from 'three';
import { describe, expect, test } from 'vitest';
import { editGlb, jsonOf } from './glb-json.js';
import {
  degreesBetween,
  expectSameMotion,
  positionsOf,
  randomMotion,
  waveMotion,
} from './helpers.js';

await Promise.all([MeshoptDecoder.ready, MeshoptEncoder.ready]);
const io = new WebIO()
  .setLogger(new Logger(Logger.Verbosity.SILENT))
  .registerExtensions(ALL_EXTENSIONS)
  .registerDependencies({ 'meshopt.decoder': MeshoptDecoder, 'meshopt.encoder': MeshoptEncoder });

/** Compressed as gltfpack does it, with rotations quantised to 16 bits. */
async function packed(motion: Motion) {
  const document = await io.readBinary(await writeGlb(motion));
  document
    .createExtension(EXTMeshoptCompression)
    .setRequired(true)
    .setEncoderOptions({ method: EXTMeshoptCompression.EncoderMethod.FILTER });
  return io.writeBinary(document);
}

describe('compression', () => {
  test.for(['EXT', 'KHR'])('%s_meshopt_compression is decoded', async (vendor) => {
    const motion = randomMotion(1, 20);
    const bytes = editGlb(await packed(motion), (json) =>
      Object.assign(
        json,
        JSON.parse(JSON.stringify(json).replaceAll('EXT_meshopt', `${vendor}_meshopt`)),
      ),
    );
    expect(JSON.stringify(jsonOf(bytes))).toContain('"filter":"QUATERNION"');
    const read = await readGlbMotion(bytes);
    expectClose(forwardKinematics(read).positions, forwardKinematics(motion).positions, 1e-3);
  });

  test('a Draco mesh and a stretched prop are no obstacle', async () => {
    const bytes = editGlb(await writeGlb(waveMotion()), (json) => {
      json.extensionsUsed = json.extensionsRequired = ['KHR_draco_mesh_compression'];
      json.meshes = [
        { primitives: [{ attributes: {}, extensions: { KHR_draco_mesh_compression: {} } }] },
      ];
      json.nodes.push({ mesh: 0 }, { name: 'Table', scale: [2, 1, -1], children: [55] });
    });
    expectSameMotion(await readGlbMotion(bytes), waveMotion());
  });

  test('a stretched bone is refused by name', async () => {
    const bytes = editGlb(
      await writeGlb(waveMotion()),
      ({ nodes }) => (nodes[JOINT.neck].scale = [1, 2, 1]),
    );
    await expect(readGlbMotion(bytes)).rejects.toThrow('"neck" is stretched');
  });

  test.for([
    ['valid_Black_F_1_Casual.glb', 'LeftArm', 'LeftForeArm'],
    ['quaternius_human-male.glb', 'upperarm_l', 'lowerarm_l'],
  ])('%s is read once it has an animation', async ([file, ...names], context) => {
    const document = await io.readBinary(
      new Uint8Array(readFileSync(testData(context, 'bodies/avatars', file))),
    );
    const [arm, forearm] = names.map((name) =>
      document
        .getRoot()
        .listNodes()
        .find((node) => node.getName() === name),
    );
    const turn = new Quaternion().setFromAxisAngle(new Vector3(0.6, 0, 0.8), 1);
    const raised = new Quaternion(...arm.getRotation()).multiply(turn).toArray();
    const accessor = (values: number[]) =>
      document
        .createAccessor()
        .setBuffer(document.getRoot().listBuffers()[0])
        .setArray(Float32Array.from(values));
    const sampler = document
      .createAnimationSampler()
      .setInput(accessor([0, 1]))
      .setOutput(accessor([...arm.getRotation(), ...raised]).setType('VEC4'));
    const channel = document
      .createAnimationChannel()
      .setSampler(sampler)
      .setTargetNode(arm)
      .setTargetPath('rotation');
    document.createAnimation().addSampler(sampler).addChannel(channel);

    const at = positionsOf(await readGlbMotion(await io.writeBinary(document)));
    arm.setRotation(raised);
    const [from, to] = [arm, forearm].map((node) => node.getWorldTranslation());
    expect(
      degreesBetween(from, to, at(30, JOINT.left_shoulder), at(30, JOINT.left_elbow)),
    ).toBeLessThan(0.11);
  });
});

describe('damage', () => {
  const FILES = {
    glb: () => writeGlb(waveMotion()),
    vrma: () => writeVrma(waveMotion()),
    meshopt: () => packed(waveMotion()),
  };
  const ODD_VALUES = [
    undefined,
    null,
    -1,
    0,
    1,
    3,
    0.5,
    54,
    4e9,
    1e300,
    'a\nb',
    'constructor',
    [],
    [0],
    {},
    true,
  ];

  /** Replaces one value, found by a random walk so that the few near the top get their turn. */
  function mutateJson(json: object, random: () => number) {
    const pick = <T>(from: T[]) => from[Math.floor(random() * from.length)];
    for (let at = json; ;) {
      const key = pick(Object.keys(at));
      if (at[key] && typeof at[key] === 'object' && random() < 0.9) at = at[key];
      else return (at[key] = pick(ODD_VALUES));
    }
  }

  test.for(Object.keys(FILES))(
    'mutants of a %s file end in a motion or one clear line',
    async (kind) => {
      const original: Uint8Array = await FILES[kind]();
      const random = seeded(kind.length);
      const outcomes = new Set<string>();
      for (let i = 0; i < 300; i++) {
        const mutant =
          i % 3 ? editGlb(original, (json) => mutateJson(json, random)) : original.slice();
        // The numbers lie at the end of the file.
        for (let flips = i % 3 ? 0 : 4; flips > 0; flips--)
          mutant[Math.floor((1 - random() ** 4) * mutant.length)] ^= 1 << Math.floor(8 * random());
        const outcome = await readGlbMotion(mutant).then(
          ({ rotations }) => (rotations.every(Number.isFinite) ? 'motion' : 'NaN'),
          (error) => (/^Error: .*\.$/.test(String(error)) ? 'refused' : `${i}: ${error.stack}`),
        );
        outcomes.add(outcome);
      }
      expect(outcomes).toEqual(new Set(['motion', 'refused']));
    },
  );

  test('counts far beyond the size of the file are refused before room is made', async () => {
    const edits = [
      ({ accessors }) => Object.assign(accessors[0], { bufferView: undefined, count: 2e8 }),
      ({ bufferViews }) =>
        bufferViews.forEach(
          ({ extensions }) => extensions && (extensions.EXT_meshopt_compression.count = 2e8),
        ),
    ];
    for (const edit of edits) {
      const error = await readGlbMotion(editGlb(await packed(waveMotion()), edit)).catch(
        (error) => error,
      );
      expect(error.cause.message).toContain('more data than it holds');
    }
  });
});
