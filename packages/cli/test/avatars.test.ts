import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { encodeWav } from '@dyad/audio';
import { createMotion, JOINT, POSE_SIZE, writeNpz } from '@dyad/smplx';
import { writeGlb } from '@dyad/smplx/gltf';
import { expectClose, testData } from '@dyad/testing';
import { WebIO } from '@gltf-transform/core';
import { unzipSync, zipSync } from 'fflate';
import { validateBytes } from 'gltf-validator';
import { expect, test } from 'vitest';
import { editGlb } from '../../smplx/test/glb-json.js';
import { BIN, sampleVoices, workspace } from './run.js';

const io = new WebIO();
const sound = encodeWav(await sampleVoices(3, 4));

/** Our skeleton raising its left forearm for a second, with that bone under a name that nobody uses. */
async function oddSkeleton() {
  const motion = createMotion(30, 30);
  for (let frame = 0; frame < 30; frame++)
    motion.rotations.set(
      [0, 0, Math.SQRT1_2, Math.SQRT1_2],
      frame * POSE_SIZE + 4 * JOINT.left_elbow,
    );
  const document = await io.readBinary(await writeGlb(motion));
  document.getRoot().listNodes()[JOINT.left_elbow].setName('Bone.012');
  return io.writeBinary(document);
}

test('each person gets the avatar named, and the command says what it lacks or loses', async (context) => {
  const { path } = workspace();
  writeFileSync(path('talk.wav'), sound);
  const [both, b] = ['quaternius_human-male.glb', 'vrm0_cryptovoxels.vrm'].map((name) =>
    testData(context, 'bodies/avatars', name),
  );
  const run = (...args) =>
    spawnSync(process.execPath, [BIN, ...args], { cwd: path(), encoding: 'utf8' });
  const { stdout, stderr } = run(
    'animate',
    'talk.wav',
    '-o',
    'out',
    '--avatar',
    `B:${b}`,
    '--avatar',
    both,
  );
  expect(stderr).toMatch(/^note: .* all that is VRM in .*cryptovoxels\.vrm, .*\.vrma/m);
  expect(run('convert', 'out/b.npz', 'b.glb', '--avatar', b).stderr).toMatch(/all that is VRM/);
  expect(stdout).toContain("A's avatar moves without a mouth that opens, blinks, eye bones.");
  const glb = new Uint8Array(readFileSync(path('out/conversation.glb')));
  expect((await validateBytes(glb)).issues.numErrors).toBe(0);
  const meshes = (await io.readBinary(glb)).getRoot().listMeshes();
  expect(meshes.map((mesh) => mesh.getName())).toEqual(['Mannequin.001', 'Body.baked.baked']);
});

test("--map places the bones of a partner's motion and of an avatar, and leaves the default person alone", async () => {
  const { dyad, refusal, path, motion } = workspace();
  writeFileSync(path('talk.wav'), sound);
  writeFileSync(path('odd.glb'), await oddSkeleton());
  // The default people have most of these bones too.
  writeFileSync(path('map.json'), '{ "left_elbow": "Bone.012", "neck": "neck", "head": "head" }');
  expect(refusal('animate', 'talk.wav', '-o', 'out', '--map', 'map.json')).toMatch(/No skeleton/);
  const args = [
    'animate',
    'talk.wav',
    '-o',
    'out',
    '--partner',
    'odd.glb',
    '--avatar',
    'a:odd.glb',
  ];
  expect(refusal(...args)).toMatch(/odd\.glb: .*left_elbow.*--map/);
  const { lacks } = JSON.parse(dyad(...args, '--map', 'map.json', '--json'));
  expect([lacks.a.shapes.length, lacks.b]).toEqual([4, { joints: [], shapes: [] }]);
  const at = 4 * JOINT.left_elbow;
  expectClose(
    motion('out/a.npz').rotations.subarray(at, at + 4),
    [0, 0, Math.SQRT1_2, Math.SQRT1_2],
    0.01,
  );
});

test('--up and --hands say how to read a partner', () => {
  const { dyad, path, motion } = workspace();
  writeFileSync(path('talk.wav'), sound);
  const lying = createMotion(30, 30);
  for (let frame = 0; frame < 30; frame++) {
    lying.rotations.set([Math.SQRT1_2, 0, 0, Math.SQRT1_2], frame * POSE_SIZE);
    lying.pelvis.set([0, 0, 0.961], 3 * frame);
  }
  const members = Object.entries(unzipSync(writeNpz(lying)));
  const foreign = members.filter(([name]) => name !== 'dyad_format.npy');
  writeFileSync(path('a.npz'), zipSync(Object.fromEntries(foreign)));
  const bends = (...flags) => {
    dyad('animate', 'talk.wav', '-o', 'out', '--partner', 'a.npz', '--force', ...flags);
    const { rotations } = motion('out/a.npz');
    return [JOINT.pelvis, JOINT.left_middle2].map((joint) => {
      const [x, , z] = rotations.subarray(4 * joint);
      return Math.hypot(x, z) > 0.05;
    });
  };
  expect(bends('--up', 'z', '--hands', 'relaxed')).toEqual([false, true]);
  expect(bends('--up', 'y', '--hands', 'flat')).toEqual([true, false]);
});

test('a wrong --avatar is refused before anything is written', async () => {
  const { refusal, path } = workspace();
  writeFileSync(path('talk.wav'), sound);
  const animate = (...args) => refusal('animate', 'talk.wav', '-o', 'out', '--avatar', ...args);
  expect(animate('b:nobody.vrm')).toMatch(/nobody\.vrm: There is no such file/);
  expect(animate('talk.wav')).toMatch(/talk\.wav: This is not a whole \.glb or \.vrm/);
  expect(animate('one.glb', '--avatar', 'two.glb')).toMatch(/--avatar a:one\.glb --avatar b:/);
  // Its bones are sound. The checkpoint is not, so it must be refused before a model is read.
  const skeleton = await writeGlb(createMotion(1, 30));
  const draco = (json) => (json.extensionsRequired = ['KHR_draco_mesh_compression']);
  writeFileSync(path('packed.glb'), editGlb(skeleton, draco));
  expect(animate('packed.glb', '--model', 'talk.wav')).toMatch(/packed\.glb: .*requires KHR_draco/);
  expect(existsSync(path('out'))).toBe(false);
  mkdirSync(path('corpus'));
  expect(refusal('animate', 'corpus', '-o', 'out', '--avatar', 'one.glb')).toMatch(
    /single recording/,
  );
});
