// Makes one archive that runs the kernel tests and the benchmarks on an offline x86-64 Linux machine.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { PERSON_A_URL } from '@dyad/starter';
import { create } from 'tar';
import { bundleBench } from '../bundle.js';
import { licencesOf } from './licences.js';
import { copyRuntime, findRuntime } from './runtime.js';
import { bundleScripts } from './scripts.js';

const NAME = 'dyad-bench';
const ARCHIVE = `out/${NAME}.tar.xz`;
const CACHE = 'node_modules/.cache/dyad-bench';
const MAX_BYTES = 45e6;
/** The zeros that end a tar file. */
const TRAILER_BYTES = 1024;

/** The tar file of a folder that `fill` fills. */
async function tarOf(fill: (folder: string) => unknown): Promise<Buffer> {
  const cwd = fs.mkdtempSync(join(tmpdir(), NAME));
  try {
    await fill(join(cwd, NAME));
    return await create({ cwd, portable: true }, [NAME]).concat();
  } finally {
    fs.rmSync(cwd, { recursive: true });
  }
}

function compress(input: Buffer): Buffer {
  try {
    return execFileSync('xz', ['--x86', '--lzma2=preset=6,dict=48MiB'], {
      input,
      maxBuffer: Infinity,
    });
  } catch (cause) {
    throw new Error('xz did not run; install it (the package xz-utils).', { cause });
  }
}

function write(path: string, bytes: Buffer): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(`${path}.tmp`, bytes);
  fs.renameSync(`${path}.tmp`, path);
}

/** The start of the archive. It takes a minute to compress and seldom changes, so it is kept. */
async function packRuntime(): Promise<Buffer> {
  const files = findRuntime();
  const hash = createHash('sha256');
  for (const [name, path] of Object.entries(files)) hash.update(name).update(fs.readFileSync(path));
  const cached = join(CACHE, `${hash.digest('hex')}.xz`);
  if (!fs.existsSync(cached)) {
    console.error('Compressing Node and Dawn, once...');
    const tar = await tarOf((folder) => copyRuntime(files, folder));
    write(cached, compress(tar.subarray(0, -TRAILER_BYTES)));
  }
  return fs.readFileSync(cached);
}

async function packScripts(): Promise<Buffer> {
  const files = {
    run: join(import.meta.dirname, 'run'),
    'assets/person-a.glb': PERSON_A_URL,
    'licences/dyad.txt': 'LICENSE',
    'licences/NOTICE': 'NOTICE',
  };
  const tar = await tarOf(async (folder) => {
    for (const [name, source] of Object.entries(files)) fs.cpSync(source, join(folder, name));
    const bundles = [
      await bundleScripts(join(folder, 'scripts')),
      await bundleBench(join(folder, 'scripts/peers')),
    ];
    fs.writeFileSync(join(folder, 'licences/libraries.txt'), licencesOf(bundles));
  });
  return compress(tar);
}

try {
  // Streams of xz that are joined unpack as one.
  const archive = Buffer.concat([await packRuntime(), await packScripts()]);
  const size = `${(archive.length / 1e6).toFixed(1)} MB`;
  if (archive.length >= MAX_BYTES) throw new Error(`The archive would be ${size}, over its 45 MB.`);
  write(ARCHIVE, archive);
  console.log(`${ARCHIVE} is ${size}. On the other machine:`);
  console.log(`  tar -xf ${NAME}.tar.xz && ${NAME}/run`);
} catch (error) {
  console.error(`error: ${(error as Error).message}`);
  process.exitCode = 1;
}
