import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { encodeWav } from '@dyad/audio';
import { readAudio } from '@dyad/audio/node';
import { decodeCheckpoint, encodeCheckpoint } from '@dyad/core-tensor';
import { createMotion, forwardKinematics, REST_JOINTS } from '@dyad/smplx';
import { writeGlb } from '@dyad/smplx/gltf';
import { DYAPLEX_URL } from '@dyad/starter';
import { expectClose, needs } from '@dyad/testing';
import { validateBytes } from 'gltf-validator';
import { expect, test, vi } from 'vitest';
import { BIN, SAMPLE, sampleVoices, workspace } from './run.js';

const FILES = ['a.npz', 'a.wav', 'b.npz', 'b.wav', 'conversation.glb'];
const [left, right] = await sampleVoices(3, 8);
const mix = left.map((x, i) => x + right[i]);
const peak = async (path) =>
  (await readAudio(path)).channels[0].reduce((most, x) => Math.max(most, x), 0);

test('the sample becomes a conversation folder and a valid glb, and the command says how to watch', async () => {
  const { dyad, path, motion } = workspace();
  const output = dyad('animate', SAMPLE, '-o', 'out');
  expect(readdirSync(path('out')).sort()).toEqual(FILES);
  expect(output).toMatch(/two speakers[^]*conversation\.glb[^]*To watch/i);

  const { channels } = await readAudio(SAMPLE);
  for (const [channel, who] of ['a', 'b'].entries()) {
    expectClose((await readAudio(path(`out/${who}.wav`))).channels[0], channels[channel], 1e-4);
    expect(
      Math.abs(motion(`out/${who}.npz`).frames / 30 - channels[0].length / 24_000),
    ).toBeLessThan(0.08);
  }
  const { issues, info } = await validateBytes(
    new Uint8Array(readFileSync(path('out/conversation.glb'))),
  );
  expect(issues.messages.filter(({ severity }) => severity === 0)).toEqual([]);
  expect(info).toMatchObject({ animationCount: 1, hasSkins: true, hasMorphTargets: true });
});

test('two files are two channels; one seed repeats to the byte, and another differs', () => {
  const { dyad, path } = workspace();
  writeFileSync(path('both.wav'), encodeWav([left, right]));
  writeFileSync(path('left.wav'), encodeWav([left]));
  writeFileSync(path('right.wav'), encodeWav([right]));
  dyad('animate', 'both.wav', '-o', 'one', '--seed', '7');
  dyad('animate', 'left.wav', 'right.wav', '-o', 'two', '--seed', '7');
  dyad('animate', 'both.wav', '-o', 'other', '--seed', '8');
  const same = (folder, name) =>
    readFileSync(path(folder, name)).equals(readFileSync(path('one', name)));
  expect(FILES.filter((name) => same('two', name))).toEqual(FILES);
  expect(FILES.filter((name) => same('other', name))).toEqual(['a.wav', 'b.wav']);
});

test('one sound in both channels is a speaker and a listener, unless turns split it', async () => {
  const { dyad, path } = workspace();
  writeFileSync(path('mix.wav'), encodeWav([mix, mix]));
  expect(dyad('animate', 'mix.wav', '-o', 'alone')).toMatch(/one speaker.*listen/i);
  expect(await peak(path('alone/a.wav'))).toBe(0);

  const cues = ['00:00.000 --> 00:02.500\n<v Host>Hello', '00:02.500 --> 00:05.000\n<v Guest>Hi'];
  writeFileSync(path('turns.vtt'), ['WEBVTT', ...cues].join('\n\n'));
  const report = JSON.parse(
    dyad('animate', 'mix.wav', '--turns', 'turns.vtt', '-o', 'split', '--json'),
  );
  expect(report).toMatchObject({ layout: 'turns', seconds: 5, files: { length: 5 } });
  for (const who of 'ab') expect(await peak(path(`split/${who}.wav`))).toBeGreaterThan(0.1);
});

test("--partner keeps A's motion, and B answers to it", () => {
  const { dyad, path, motion } = workspace();
  writeFileSync(path('in.wav'), encodeWav([left, right]));
  dyad('animate', 'in.wav', '-o', 'first');
  dyad('animate', 'in.wav', '-o', 'with-a', '--partner', 'first/a.npz');
  dyad('animate', 'in.wav', '-o', 'with-b', '--partner', 'first/b.npz');
  expectClose(motion('with-a/a.npz').rotations, motion('first/a.npz').rotations, 1e-5);
  expect(motion('with-a/b.npz').rotations).not.toEqual(motion('with-b/b.npz').rotations);
});

test('a partner recorded with their back turned, across the room, comes to face B', async () => {
  const { dyad, path, motion } = workspace();
  const turned = createMotion(150, 30);
  for (let frame = 0; frame < 150; frame++) {
    turned.rotations.set([0, 1, 0, 0], frame * 220);
    turned.pelvis[frame * 3] = 3;
  }
  writeFileSync(path('mocap.glb'), await writeGlb(turned));
  writeFileSync(path('in.wav'), encodeWav([left, right]));
  dyad('animate', 'in.wav', '-o', 'out', '--partner', 'mocap.glb');
  expectClose(
    forwardKinematics(motion('out/a.npz')).positions.subarray(0, 165),
    REST_JOINTS.flat(),
    1e-4,
  );
});

test.for(['mp3', 'opus', 'm4a'])(
  'a %s file at 48 kHz gives five seconds of two people',
  (extension, context) => {
    needs(context, 'ffmpeg');
    const { dyad, path, motion } = workspace();
    const input = encodeWav([left, right]);
    execFileSync('ffmpeg', ['-v', 'error', '-i', '-', '-ar', '48000', path(`in.${extension}`)], {
      input,
    });
    expect(JSON.parse(dyad('animate', `in.${extension}`, '-o', 'out', '--json')).layout).toBe(
      'two-channels',
    );
    expect(Math.abs(motion('out/b.npz').frames - 150)).toBeLessThanOrEqual(2);
  },
);

test('it runs on WebGPU, and exits by itself', (context) => {
  needs(context, 'webgpu');
  const { dyad, path, motion } = workspace();
  writeFileSync(path('in.wav'), encodeWav([left.slice(0, 3840), right.slice(0, 3840)]));
  const report = JSON.parse(dyad('animate', 'in.wav', '-o', 'gpu', '--device', 'webgpu', '--json'));
  expect(report.device.kind).toBe('webgpu');
  dyad('animate', 'in.wav', '-o', 'cpu', '--device', 'wasm');
  expectClose(motion('gpu/b.npz').rotations, motion('cpu/b.npz').rotations, 1e-3);
});

test('nothing is replaced without --force, and then only its own files', () => {
  const { dyad, refusal, path } = workspace();
  writeFileSync(path('in.wav'), encodeWav([left.slice(0, 9000)]));
  mkdirSync(path('out'));
  for (const name of ['b.npz', 'notes.txt']) writeFileSync(path('out', name), 'mine');
  expect(refusal('animate', 'in.wav', '-o', 'out')).toMatch(/b\.npz exists; pass --force/);
  refusal('animate', 'missing.wav', '-o', 'out', '--force');
  expect(readFileSync(path('out/b.npz'), 'utf8')).toBe('mine');
  dyad('animate', 'in.wav', '-o', 'out', '--force');
  expect(readdirSync(path('out')).sort()).toEqual([...FILES, 'notes.txt']);
  expect(refusal('animate', 'out/a.wav', 'out/b.wav', '-o', './out', '--force')).toMatch(
    /is an input/,
  );
});

const weights = readFileSync(DYAPLEX_URL);
const altered = (change) => {
  const checkpoint = decodeCheckpoint(weights);
  return encodeCheckpoint({ ...checkpoint, ...change(checkpoint.config) });
};

test.for([
  ['empty audio', 'bad.wav', () => '', /empty/i],
  ['a truncated WAV', 'bad.wav', () => encodeWav([left]).slice(0, 50_000), /truncated|cut/i],
  [
    'a truncated FLAC',
    'bad.flac',
    () => readFileSync(SAMPLE).subarray(0, 200_000),
    /truncated|cut/i,
  ],
  ['text for audio', 'bad.mp3', () => 'Minutes of the meeting\n'.repeat(50), /audio/i],
  [
    'a truncated checkpoint',
    'bad.safetensors',
    () => weights.subarray(0, 100_000),
    /truncated|cut/i,
  ],
  ["a codec's checkpoint", 'bad.safetensors', () => altered(() => ({ kind: 'codec' })), /"codec"/],
  [
    'a checkpoint whose tensors do not fit',
    'bad.safetensors',
    () => altered(({ codec, tower }) => ({ config: { codec, tower: { ...tower, blocks: 9 } } })),
    /missing tower\.blocks/,
  ],
  [
    'a checkpoint for a speech tower that the command lacks',
    'bad.safetensors',
    () =>
      altered(({ codec, tower }) => ({
        config: { codec, tower: { ...tower, speechTower: 'whisper' } },
      })),
    /"whisper"/,
  ],
])('%s gets one line, and leaves nothing', ([, name, contents, cause]) => {
  const { refusal, path } = workspace();
  writeFileSync(path(name), contents());
  const input = name.endsWith('.safetensors') ? [SAMPLE, '--model', name] : [name];
  const message = refusal('animate', ...input, '-o', 'new/out');
  expect(message).toContain(name);
  expect(message).toMatch(cause);
  expect(readdirSync(path())).toEqual([name]);
});

test('an interrupted run leaves nothing', async () => {
  const { path } = workspace();
  const child = spawn(process.execPath, [BIN, 'animate', SAMPLE, '-o', path('new/out')]);
  const isWriting = () => readdirSync(path('new'), { recursive: true }).length > 2;
  await vi.waitUntil(() => existsSync(path('new')) && isWriting(), {
    timeout: 60_000,
    interval: 10,
  });
  child.kill('SIGINT');
  expect(await once(child, 'exit')).toEqual([130, null]);
  expect(readdirSync(path())).toEqual([]);
});

test('doctor names the device and the reason for it', () => {
  const { dyad, refusal } = workspace();
  const { device } = JSON.parse(dyad('doctor', '--json'));
  expect(device.software).toBe(false);
  expect(dyad('doctor')).toContain(device.reason);
  expect(refusal('doctor', '--device', 'cuda')).toMatch(/auto, webgpu, wasm/);
});
