// Synthetic recordings in Seamless Interaction's layout: on disk, or behind a loopback server.
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import { floatWav, mp4, npy, npz, tar } from './containers.js';
import { seeded } from './seeded.js';

type Extension = 'json' | 'mp4' | 'npz' | 'wav';

export interface Take {
  /** Such as `V00_S0001_I00000001_P0001A`. It seeds the sound and the movement. */
  id: string;
  /** `improvised`, `dev`, batch 0 and archive 0 by default. */
  label?: string;
  split?: string;
  batch?: number;
  archive?: number;
  /** 2 s at 30 fps by default. 0 seconds of audio is a header alone. */
  seconds?: number;
  fps?: number;
  frames?: number;
  audioSeconds?: number;
  /** 48 kHz, as in the data set. */
  sampleRate?: number;
  /** All zeros, with no voice activity and no words. */
  silent?: boolean;
  /** The frames that the tracker lost. They hold wild poses and a translation of 8e13. */
  lost?: (frame: number) => boolean;
  /** Whether it has the `movement:` arrays. Those of vendor V00 do. */
  face?: boolean;
  /** Width and height; 1080 by 1920 by default. */
  video?: [number, number];
  /** By kind, such as `3P-V`. */
  annotations?: Record<string, { annotation: string; start_ts: number; end_ts: number }[]>;
  /** In place of the arrays of these keys, in C order. */
  arrays?: Record<string, number[]>;
  /** Changes a file's bytes, or leaves the file out by returning nothing. */
  damage?: Partial<Record<Extension, (bytes: Buffer) => Uint8Array | undefined>>;
  /** For the tables: `stranger` and `ipc_conversation` by default. */
  relationship?: string;
  interactionType?: string;
}

const pad = (value: number, digits = 4): string => String(value).padStart(digits, '0');

/** The two takes of session `n`, in different archives as nearly all are. `b` is the agent's own. */
export function seamlessPair(n: number, both: Partial<Take> = {}, b: Partial<Take> = {}): Take[] {
  const name = `V00_S${pad(n)}_I${pad(n, 8)}`;
  return [
    { id: `${name}_P${pad(2 * n - 1)}A`, archive: 0, ...both },
    { id: `${name}_P${pad(2 * n)}`, archive: 1, ...both, ...b },
  ];
}

/** How loud the person is at a time, from 0 to 1. The arms follow it. */
function loudness({ id }: Take): (time: number) => number {
  const random = seeded(crc32(id));
  const [pace, phase] = [0.6 + random(), random()];
  return (time) => Math.max(0, Math.sin(2 * Math.PI * (pace * time + phase)));
}

function framesOf({ seconds = 2, fps = 30, frames }: Take): number {
  return frames ?? Math.round(seconds * fps);
}

function wavOf(take: Take): Buffer {
  const { seconds = 2, audioSeconds = seconds, sampleRate = 48_000, silent } = take;
  const [level, pitch] = [loudness(take), 100 + (crc32(take.id) % 150)];
  const samples = new Float32Array(Math.round(audioSeconds * sampleRate));
  for (let i = 0; i < samples.length && !silent; i++) {
    const time = i / sampleRate;
    samples[i] = Math.round(6000 * level(time) * Math.sin(2 * Math.PI * pitch * time)) / 2 ** 15;
  }
  return floatWav(samples, sampleRate);
}

/** The `.npy` files by key. Face arrays are float64 among the single files, and float32 in shards. */
function arraysOf(take: Take, FaceArray: typeof Float32Array | typeof Float64Array) {
  const { fps = 30, lost = () => false, face = take.id.startsWith('V00') } = take;
  const [frames, level, phase] = [framesOf(take), loudness(take), crc32(take.id) % 7];
  const arrays: Record<string, Buffer> = {};
  const add = (key: string, shape: number[], at: (frame: number, column: number) => number) => {
    const width = shape.slice(1).reduce((product, size) => product * size, 1);
    const isFlag = key.includes('is_valid') && shape.length === 1;
    const Type = isFlag ? Uint8Array : key.startsWith('movement') ? FaceArray : Float32Array;
    const values = new Type(shape[0] * width);
    for (let i = 0; i < values.length; i++)
      values[i] = take.arrays?.[key]?.[i] ?? at(Math.floor(i / width), i % width);
    arrays[key] = npy(shape, values);
  };
  const sway = (frame: number, column: number): number =>
    0.03 * Math.sin((2 * frame) / fps + column + phase);
  const body = (frame: number, column: number): number => {
    // Row k is joint k + 1: the shoulders are lowered about z, and the elbows bend about y.
    const bend = 0.4 + level(frame / fps);
    const arms: Partial<Record<number, number>> = { 47: -1.2, 50: 1.2, 52: -bend, 55: bend };
    return lost(frame) ? 2.5 * Math.sin(frame + column) : (arms[column] ?? sway(frame, column));
  };
  const curl = (side: number) => (frame: number, column: number) =>
    column % 3 === 2 ? side * (0.3 + sway(frame, column)) : 0;

  // The camera's y points down. A half turn either way is the same, and the fit jumps between them.
  add('smplh:global_orient', [frames, 3], (frame, column) =>
    column > 0 ? 0 : Math.PI + sway(frame, 0) - (frame % 7 === 3 ? 2 * Math.PI : 0),
  );
  add('smplh:body_pose', [frames, 21, 3], body);
  add('smplh:left_hand_pose', [frames, 15, 3], curl(-1));
  add('smplh:right_hand_pose', [frames, 15, 3], curl(1));
  add('smplh:translation', [frames, 3], (frame, column) =>
    lost(frame) ? [1e12, 1e12, 8e13][column] : [0, 0.31, 39.2][column] + sway(frame, column),
  );
  add('smplh:is_valid', [frames], (frame) => Number(!lost(frame)));
  add('boxes_and_keypoints:box', [frames, 4], (frame, i) => (lost(frame) ? 0 : 200 * (i + 1)));
  add('boxes_and_keypoints:keypoints', [frames, 133, 3], (frame, i) => (lost(frame) ? 0 : i));
  add('boxes_and_keypoints:is_valid_box', [frames], (frame) => Number(!lost(frame)));
  if (!face) return arrays;
  for (const [name, shape] of Object.entries(FACE_SHAPES))
    add(`movement:${name}`, [frames, ...shape], (frame, i) => (lost(frame) ? 0 : sway(frame, i)));
  add('movement:hypernet_features', [Math.floor(frames / 15), 5120], () => 0);
  add('movement:is_valid', [frames, 1], (frame) => Number(!lost(frame)));
  return arrays;
}

const FACE_SHAPES = {
  expression: [128],
  alignment_head_rotation: [3],
  alignment_translation: [2, 3],
  frame_latent: [64],
  gaze_encodings: [2],
  head_encodings: [3],
  emotion_arousal: [1],
  emotion_valence: [1],
  emotion_scores: [8],
  FAUValue: [24],
  EmotionArousalToken: [1],
  EmotionValenceToken: [1],
  FAUToken: [1],
};

function notesOf({ seconds = 2, silent, annotations = {} }: Take): Record<string, unknown[]> {
  const [start, end] = [0.125, seconds];
  const words = [
    { word: 'about', start, end: 0.5, score: 0.9 },
    { word: '20', start: null, end: null },
    { word: 'years', start: end - 0.25, end, score: 0.8 },
  ];
  return {
    'metadata:vad': silent ? [] : [{ start, end }],
    'metadata:transcript': silent ? [] : [{ start, end, transcript: 'about 20 years', words }],
    ...Object.fromEntries(
      Object.entries(annotations).map(([kind, list]) => [`annotations:${kind}`, list]),
    ),
  };
}

/** A recording's files as they are in a shard, by name. */
export function seamlessFiles(take: Take): Record<string, Uint8Array> {
  const { id, fps = 30, video = [1080, 1920], damage } = take;
  const files: Record<Extension, Buffer> = {
    json: Buffer.from(JSON.stringify({ id, ...notesOf(take) }, null, 4)),
    mp4: mp4(...video, framesOf(take), fps),
    npz: npz(arraysOf(take, Float32Array)),
    wav: wavOf(take),
  };
  return Object.fromEntries(
    Object.entries(files).flatMap(([extension, whole]) => {
      const spoil = damage?.[extension as Extension];
      const bytes = spoil ? spoil(whole) : whole;
      return bytes ? [[`${id}.${extension}`, bytes]] : [];
    }),
  );
}

/** The four CSV files, by name. */
export function seamlessTables(takes: Take[]): Record<string, string> {
  const table = (header: string, row: (take: Take, id: string[]) => unknown[]): string => {
    const digits = ({ id }: Take): string[] => id.split('_').map((part) => part.slice(1));
    const rows = new Set(takes.map((take) => row(take, digits(take)).join(',')));
    return [header, ...rows, ''].join('\n');
  };
  return {
    'filelist.csv': table(
      'file_id,label,split,batch_idx,archive_idx,has_imitator_movement,has_annotation_1p,has_annotation_3p',
      ({ id, label = 'improvised', split = 'dev', batch = 0, archive = 0, annotations = {} }) => [
        [id, label, split, batch, archive, Number(id.startsWith('V00'))],
        ['1P', '3P'].map((party) => Number(Object.keys(annotations).join().includes(party))),
      ],
    ),
    'interactions.csv': table(
      ',prompt_hash,prompt_id_unique,participant_a_prompt_text,participant_b_prompt_text,ipc_a,ipc_b,interaction_type',
      ({ interactionType = 'ipc_conversation' }, [, , prompt]) => [
        [Number(prompt), prompt, `prompt_${prompt}`, '"Ask, then say ""why"".\nListen."'],
        ['Answer.', 'ANCP', 'AMCM', interactionType],
      ],
    ),
    'participants.csv': table(
      'vendor_id,participant_id,extraversion_raw,agreeableness_raw,conscientiousness_raw,neuroticism_raw,openness_raw',
      (_, [vendor, , , participant]) => [vendor, participant, 3.5, 4, 'Undisclosed', 2.25, 5],
    ),
    'relationships.csv': table(
      'vendor_id,session_id,relationship,relationship_detail',
      ({ relationship = 'stranger' }, [vendor, session]) => [
        [`V${vendor}`, session, relationship, relationship === 'stranger' ? 'stranger' : 'friends'],
      ],
    ),
  };
}

export function writeFiles(root: string, files: Record<string, Uint8Array | string>): void {
  for (const [name, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), bytes);
  }
}

/** Writes tar shards, or the tree that they extract to, with the tables at the top. */
export function writeSeamless(
  root: string,
  takes: Take[],
  { as = 'tar', tables = true }: { as?: 'tar' | 'extracted'; tables?: boolean } = {},
): void {
  const archives: Record<string, Record<string, Uint8Array>> = {};
  for (const take of takes) {
    const { label = 'improvised', split = 'dev', batch = 0, archive = 0 } = take;
    const path = `${label}/${split}/${pad(batch)}/${pad(archive)}`;
    Object.assign((archives[path] ??= {}), seamlessFiles(take));
  }
  for (const [path, members] of Object.entries(archives)) {
    if (as === 'tar') writeFiles(root, { [`${path}.tar`]: tar(members) });
    else writeFiles(join(root, path), members);
  }
  if (tables) writeFiles(root, seamlessTables(takes));
}

export interface SeamlessServer {
  /** For `dyad data fetch seamless --from`. */
  url: string;
  /** What it serves, by path without the first slash. Anything else is answered 403. */
  files: Map<string, Buffer>;
  requests: { path: string; range?: string }[];
  /** Answers a request in the server's place by returning true. */
  intercept?: (path: string, response: ServerResponse, request: IncomingMessage) => unknown;
  close(): Promise<void>;
}

/**
 * Serves the single files on loopback, as Meta's bucket does. It answers from this process, so run
 * the command beside it with `execFile`, and not with `spawnSync`.
 */
export async function serveSeamless(takes: Take[]): Promise<SeamlessServer> {
  const files = new Map<string, Buffer>();
  for (const [name, text] of Object.entries(seamlessTables(takes)))
    files.set(name, Buffer.from(text));
  for (const take of takes) {
    const { id, label = 'improvised', split = 'dev' } = take;
    const add = (key: string, extension: string, bytes: Buffer): unknown =>
      files.set(`${label}/${split}/${key.replace(':', '/')}/${id}.${extension}`, bytes);
    add('audio', 'wav', wavOf(take));
    add('video', 'mp4', mp4(1080, 1920, framesOf(take), take.fps ?? 30));
    for (const [key, bytes] of Object.entries(arraysOf(take, Float64Array))) add(key, 'npy', bytes);
    for (const [key, list] of Object.entries(notesOf(take))) {
      const lines = list.map((item) => `${JSON.stringify(item)}\n`).join('');
      add(key, key.startsWith('metadata') ? 'jsonl' : 'json', Buffer.from(lines));
    }
  }

  const server = createServer((request, response) => {
    const [path, { range }] = [(request.url ?? '').slice(1), request.headers];
    served.requests.push({ path, range });
    if (served.intercept?.(path, response, request) === true) return;
    const file = files.get(path);
    if (file) answer(file, request, response);
    else response.writeHead(403).end('<Error><Code>AccessDenied</Code></Error>');
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const served: SeamlessServer = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    files,
    requests: [],
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
  return served;
}

export const etagOf = (file: Buffer): string => `"${crc32(file)}"`;

function answer(file: Buffer, { headers }: IncomingMessage, response: ServerResponse): void {
  response.setHeader('etag', etagOf(file));
  const [, from, to] = /^bytes=(\d+)-(\d*)$/.exec(headers.range ?? '') ?? [];
  if (!from || (headers['if-range'] ?? etagOf(file)) !== etagOf(file)) {
    response.end(file);
    return;
  }
  const [start, end] = [Number(from), Math.min(to ? Number(to) + 1 : Infinity, file.length)];
  const span = start < end ? `${start}-${end - 1}` : '*';
  response.statusCode = start < end ? 206 : 416;
  response.setHeader('content-range', `bytes ${span}/${file.length}`);
  response.end(file.subarray(start, end));
}
