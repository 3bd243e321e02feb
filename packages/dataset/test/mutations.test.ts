// Whatever happens to a file, its reader ends in a result or in one clear line.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seeded } from '@dyad/testing';
import { mp4, tar } from '@dyad/testing/containers';
import { seamlessFiles, seamlessPair, seamlessTables } from '@dyad/testing/seamless';
import { expect, test } from 'vitest';
import { Notes } from '../src/node/corpus/seamless-json.js';
import { SeamlessTables, TABLES } from '../src/node/corpus/seamless-tables.js';
import { StoredFile } from '../src/node/corpus/stored-file.js';
import { listTar } from '../src/node/corpus/tar.js';
import {
  parseGestureKinds,
  parseTextGrid,
  parseTranscript,
  parseWordList,
} from '../src/node/corpus/timed-text.js';
import { readVideoFacts } from '../src/node/corpus/video.js';
import { scratch } from './scratch.js';
import { GESTURE_KINDS, TEXT_GRID, WORD_LIST } from './timed-text.js';

function* mutants(original, count) {
  const random = seeded(original.length);
  const below = (limit) => Math.floor(random() * limit);
  for (let i = 0; i < count; i++) {
    const bytes = Buffer.from(original);
    const [at, length] = [below(bytes.length), 1 + below(12)];
    if (i % 4 === 0) yield bytes.subarray(0, at);
    else if (i % 4 === 1) yield Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + length)]);
    else {
      for (let k = below(4); k >= 0; k--)
        bytes[below(bytes.length)] = i % 4 === 2 ? below(256) : '"\n\t,-09[{'.charCodeAt(below(9));
      yield bytes;
    }
  }
}

const annotations = { '3P-V': [{ annotation: 'nods', start_ts: 0, end_ts: 1 }] };
const takes = seamlessPair(1, { seconds: 0.1, annotations });

function readNotes(text) {
  const { transcript, voiceActivity, annotations } = new Notes(text);
  return [transcript, voiceActivity, annotations];
}

test.for([
  ['a TextGrid', TEXT_GRID, parseTextGrid],
  ['a list of words', WORD_LIST, parseWordList],
  ['a transcript', `start\tend\tword\n${WORD_LIST}`, parseTranscript],
  ['a list of gestures', GESTURE_KINDS, parseGestureKinds],
  ['a recording’s JSON', seamlessFiles(takes[0])[`${takes[0].id}.json`], readNotes],
  ...TABLES.map((name) => [
    `${name}.csv`,
    seamlessTables(takes)[`${name}.csv`],
    (text) => new SeamlessTables().add(name, text),
  ]),
])('%s', ([, original, parse]) => {
  const outcomes = new Set();
  for (const mutant of mutants(original, 400)) {
    let result;
    try {
      result = parse(mutant.toString());
    } catch (error) {
      expect([error.name, error.message]).toEqual(['Error', expect.stringMatching(/^.+; .+\.$/)]);
      outcomes.add('refused');
      continue;
    }
    // NaN would be written as null.
    expect(JSON.stringify(result) ?? '').not.toMatch(/"(start|end)":null/);
    outcomes.add('read');
  }
  expect(outcomes.size).toBe(2);
});

function* onDisk(original, count) {
  const path = join(scratch(), 'mutant');
  for (const mutant of mutants(original, count)) {
    writeFileSync(path, mutant);
    yield new StoredFile(path, mutant.length);
  }
}

test('a tar archive gives only members that it holds, in order, and says if it lost any', async () => {
  const members = { 'a.npz': Buffer.alloc(700, 1), 'b.wav': Buffer.alloc(512, 2) };
  for (const archive of onDisk(tar(members).subarray(0, 6144), 200)) {
    const { members: found, damage } = await listTar(archive);
    for (const { member, size } of found)
      expect(member.start + size).toBeLessThanOrEqual(archive.size);
    expect(found.map(({ name }) => name)).toEqual(Object.keys(members).slice(0, found.length));
    if (found.length < 2) expect(damage).toMatch(/^(The archive is|This is not) .+\.$/);
  }
});

test('a video gives sound facts or none', async () => {
  const outcomes = new Set();
  for (const video of onDisk(mp4(1080, 1920, 30, 30), 120)) {
    const facts = await readVideoFacts(video);
    if (facts) expect(Object.values(facts).every((value) => value >= 0 && value < 1e6)).toBe(true);
    outcomes.add(!facts);
  }
  expect(outcomes.size).toBe(2);
});
