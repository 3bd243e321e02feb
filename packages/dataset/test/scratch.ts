import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkCorpus, openCorpus } from '@dyad/dataset/node';
import { writeFiles, writeSeamless } from '@dyad/testing/seamless';
import { onTestFinished } from 'vitest';

/** A folder with these files, which goes when the test ends. */
export function scratch(files = {}) {
  const root = mkdtempSync(join(tmpdir(), 'dyad-corpus-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  writeFiles(root, files);
  return root;
}

export function seamless(takes, options?) {
  const root = scratch();
  writeSeamless(root, takes, options);
  return root;
}

export const check = async (root, filters?) => checkCorpus(await openCorpus(root, filters));

export const lines = ({ problems }) =>
  problems.map(({ severity, id, reason }) => `${severity} ${id}: ${reason}`);

export const names = ({ pairs }) => pairs.map(({ name }) => name);
