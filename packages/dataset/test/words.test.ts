import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readTranscript, timedWords } from '@dyad/dataset/node';
import { expect, onTestFinished, test } from 'vitest';

async function read(content: string | Uint8Array) {
  const folder = mkdtempSync(join(tmpdir(), 'dyad-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'b.tsv'), content);
  return timedWords(await readTranscript(join(folder, 'b.tsv')));
}

test("the frequencies of Audacity's labels are passed over", async () => {
  expect(await read('0.5\t0.75\tcafé\n\\\t120.000000\t3400.500000\n')).toEqual([
    { word: 'café', start: 0.5, end: 0.75 },
  ]);
});

test('words in Windows-1252 are refused, and not garbled', async () => {
  await expect(read(Buffer.from('0.5\t0.75\tcafé\n', 'latin1'))).rejects.toThrow(
    /b\.tsv: "caf.*UTF-8/,
  );
});
