import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readAnnotations } from '@dyad/dataset/node';
import { expect, onTestFinished, test } from 'vitest';

const CLEAN =
  'time,arousal,gazePitch,gesture,note\n0,0.5,0.1,,x\n1,,0.2,wave,y\n2,-1,nan,wave,\n3,0,0.4,,\n';

function read(text, name = 'b.csv') {
  const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, name), text);
  return readAnnotations(folder, 'b', ['arousal', 'valence', 'gazePitch']);
}

const [header, ...rows] = CLEAN.trim().split('\n');

test.for([
  ['clean', CLEAN],
  ['with a mark and CRLF', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
  ['as UTF-16', Buffer.from(`\ufeff${CLEAN.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['with semicolons', CLEAN.replaceAll(',', '; ')],
  ['with tabs', CLEAN.replaceAll(',', '\t')],
  ['with decimal commas', CLEAN.replaceAll(',', ';').replaceAll('.', ',')],
  ['with other separators in a note', CLEAN.replace('x', 'laughs; looks\taway')],
  ['with quotation marks in a note', CLEAN.replace('x', 'says "hi"')],
  ['with a note in Windows-1252', Buffer.from(CLEAN.replace('x', 'café'), 'latin1')],
  ['with "none" for no gesture', CLEAN.replace(',,x', ',None,x')],
  ['in capitals', CLEAN.replace('gazePitch', 'gaze_pitch').toUpperCase()],
  ['with empty rows', CLEAN.replaceAll('\n', '\n\n,,,,\n')],
  ['out of order', [header, ...rows.toReversed()].join('\n')],
])('annotations read alike %s', async ([, text]) => {
  expect(await read(text, 'B.CSV')).toEqual({
    curves: {
      arousal: [
        [0, 0.5],
        [2, -1],
        [3, 0],
      ],
      gazePitch: [
        [0, 0.1],
        [1, 0.2],
        [2, NaN],
        [3, 0.4],
      ],
    },
    gestures: [{ name: 'wave', start: 1, end: 3 }],
  });
});

test.for([
  ['', 'no column "time"'],
  ['time,arousal\n0,high', '"high" under "arousal" is not a number'],
  ['time,arousal\n,1', '"" under "time"'],
  ['time,arousal\n0,0,5', 'write decimals with a point'],
  ['time,arousal,note\n0,0,5,', 'write decimals with a point'],
  ['time,arousal,Arousal\n0,1,1', 'two columns "arousal"'],
])('%j is refused with its cause', async ([text, cause]) => {
  await expect(read(text)).rejects.toThrow(new RegExp(`b\\.csv: .*${cause}`));
});

test('a gesture in Windows-1252 is refused, and not given another name', async () => {
  const text = Buffer.from(CLEAN.replace('wave', 'épaule'), 'latin1');
  await expect(read(text)).rejects.toThrow(/b\.csv: .*paule.*UTF-8/);
});

test('a person without a file has no annotations', async () => {
  expect(await read(CLEAN, 'a.csv')).toEqual({ curves: {} });
});
