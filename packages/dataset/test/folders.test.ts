import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { encodeWav } from '@dyad/audio';
import { listCorpus, matchClips, readConversation, readMotionFile } from '@dyad/dataset/node';
import { createMotion, writeBvh, writeNpz } from '@dyad/smplx';
import { writeGlb, writeVrma } from '@dyad/smplx/gltf';
import { expectClose } from '@dyad/testing';
import { expect, onTestFinished, test } from 'vitest';

const tone = (seconds: number, rate: number, level: number) =>
  Float32Array.from(
    { length: Math.round(seconds * rate) },
    (_, i) => level * Math.sin((2 * Math.PI * 200 * i) / rate),
  );

function walk(seconds: number, fps: number, speed: number) {
  const motion = createMotion(Math.round(seconds * fps), fps);
  for (let frame = 0; frame < motion.frames; frame++)
    motion.pelvis[frame * 3] = (speed * frame) / fps;
  return motion;
}

const conversation = (name: string) => ({
  [`${name}/a.npz`]: writeNpz(walk(2, 30, 1)),
  [`${name}/b.npz`]: writeNpz(walk(2, 30, -1)),
  [`${name}/a.wav`]: encodeWav([tone(2, 24_000, 0.5)], 24_000),
  [`${name}/b.wav`]: encodeWav([tone(2, 24_000, 0.1)], 24_000),
});

function folderOf(files: Record<string, Uint8Array | string | undefined>) {
  const root = mkdtempSync(join(tmpdir(), 'dyad-dataset-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    if (content === undefined) continue;
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

test('a tidy folder loses nothing', async () => {
  const { name, a, b } = await readConversation(join(folderOf(conversation('call')), 'call/'));
  expect([name, a.motion.frames, b.motion.frames]).toEqual(['call', 60, 60]);
  expectClose(a.audio, tone(2, 24_000, 0.5), 1e-4);
  expectClose(b.audio, tone(2, 24_000, 0.1), 1e-4);
  expectClose(b.motion.pelvis, walk(2, 30, -1).pelvis, 1e-6);
});

test('other cases, formats, rates and lengths come out aligned', async () => {
  const { a, b } = await readConversation(
    folderOf({
      'A.NPZ': writeNpz(walk(2.2, 30, 1)),
      'a.glb': 'passed over for the .npz',
      'B.glb': await writeGlb(walk(2.5, 24, -1)),
      'a.WAV': encodeWav([tone(2.01, 44_100, 0.6), tone(2.01, 44_100, 0.2)], 44_100),
      'B.wav': encodeWav([tone(2.4, 8000, 0.1)], 8000),
    }),
  );
  expectClose(a.motion.pelvis, walk(2, 30, 1).pelvis, 1e-5);
  expectClose(b.motion.pelvis, walk(2, 30, -1).pelvis, 1e-5);
  expectClose(a.audio.subarray(500, -500), tone(2, 24_000, 0.4).subarray(500, -500), 2e-3);
  expectClose(b.audio.subarray(500, -500), tone(2, 24_000, 0.1).subarray(500, -500), 2e-3);
});

test('BVH and VRMA stand in too, and options reach the readers', async () => {
  const files = { ...conversation('.'), './a.npz': undefined, './b.npz': undefined };
  const notes = [];
  const { a, b } = await readConversation(
    folderOf({
      ...files,
      'A.BVH': writeBvh(walk(2, 60, 1)).replace('Frames: 120', 'Frames: 119'),
      'b.vrma': await writeVrma(walk(2, 60, -1)),
    }),
    { onNote: (note) => notes.push(note) },
  );
  expectClose(a.motion.pelvis, walk(2, 60, 1).pelvis, 1e-4);
  expectClose(b.motion.pelvis, walk(2, 60, -1).pelvis, 1e-4);
  expect(notes).toHaveLength(1);
});

test('a Seamless file takes its frame rate from the voice beside it', async () => {
  const seamless = readFileSync(
    new URL('../../smplx/test/fixtures/layouts/seamless.npz', import.meta.url),
  );
  const root = folderOf({ 'P2.npz': seamless });
  const notesOf = async (name) => {
    const notes = [];
    await readMotionFile(join(root, name), { onNote: (note) => notes.push(note) });
    return notes;
  };
  const [rate, place] = ['30 is assumed', 'translation'].map((words) =>
    expect.stringContaining(words),
  );
  expect(await notesOf('P2.npz')).toEqual([rate, place]);
  writeFileSync(join(root, 'P2.wav'), encodeWav([tone(0.1, 8000, 0.1)], 8000));
  expect(await notesOf('P2.npz')).toEqual([place]);
});

test('a corpus lists its conversations and nothing else', async () => {
  const root = folderOf({
    ...conversation('two'),
    ...conversation('one'),
    '.cache/a.npz': '',
    'notes/list.txt': '',
    'a.wav': '',
  });
  expect(await listCorpus(root)).toEqual([join(root, 'one'), join(root, 'two')]);
  expect(await listCorpus(join(root, 'one'))).toEqual([join(root, 'one')]);
  await expect(listCorpus(join(root, 'notes'))).rejects.toThrow('no conversations');
  await expect(listCorpus(join(root, 'absent'))).rejects.toThrow('absent: There is no such');
  await expect(listCorpus(join(root, 'a.wav'))).rejects.toThrow('not a folder');
});

test.for([
  ['one.npz two.npz scene.glb b.glb', 'one.npz two.npz'],
  ['one.npz one.bvh two.bvh scene.glb', 'one.npz two.bvh'],
  ['one.glb two.glb', 'one.glb two.glb'],
  ['a.glb b.glb scene.glb', 'b.glb'],
  ['a.npz b.npz export.bvh', 'b.npz'],
  ['a.bvh b.bvh c.bvh', 'a.bvh b.bvh c.bvh'],
])('of %s, %s are scored', async ([files, scored]) => {
  const root = folderOf(Object.fromEntries(files.split(' ').map((name) => [name, 'x'])));
  const { clips } = await matchClips(root, [root]);
  expect(clips.map(({ reference }) => basename(reference.agent)).join(' ')).toBe(scored);
});

test('a missing member is named with its folder', async () => {
  const root = folderOf({ ...conversation('one'), ...conversation('two'), 'two/b.npz': undefined });
  const message = `${join(root, 'two')}: There is no b.npz`;
  await expect(listCorpus(root)).rejects.toThrow(message);
  await expect(listCorpus(join(root, 'two'))).rejects.toThrow(message);
  await expect(readConversation(join(root, 'two'))).rejects.toThrow(message);
});

test.for([
  ['b.npz', writeNpz(walk(4, 30, 1)), /call: B's motion lasts 4\.00 s but .* 2\.00 s/],
  ['a.npz', 'text', /a\.npz: This is not an \.npz/],
  ['b.wav', '', /b\.wav: .+$/],
] as const)('a wrong %s gives one line that says where', async ([file, content, message]) => {
  const root = folderOf({ ...conversation('call'), [`call/${file}`]: content });
  await expect(readConversation(join(root, 'call'))).rejects.toThrow(message);
});

test('other motion formats are refused', async () => {
  await expect(readMotionFile('walk.fbx')).rejects.toThrow('walk.fbx: This is not a motion file');
});
