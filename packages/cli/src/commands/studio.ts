import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { STUDIO_URL } from '@dyad/studio';
import { Command, Option } from 'commander';
import sirv from 'sirv';
import { forceOption, numberParser } from '../options.js';
import { refuseToReplace, writeTogether } from '../outputs.js';

interface Options {
  port: number;
  out?: string;
  force?: boolean;
}

const LOOPBACK = '127.0.0.1';
/** Any other name may be a stranger's, pointed at this machine. A forwarded port keeps these. */
const OWN_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

const parsePort = numberParser(
  'a port from 0 to 65535',
  (n) => Number.isInteger(n) && n >= 0 && n <= 65535,
);

export function studioCommand(): Command {
  return new Command('studio')
    .description('watch, direct and talk to two people in your browser')
    .addOption(
      new Option('--port <n>', 'on this machine only; 0 takes any that is free')
        .argParser(parsePort)
        .default(3923),
    )
    .addOption(
      new Option('-o, --out <dir>', 'copy the page there, for any static host').conflicts('port'),
    )
    .addOption(forceOption())
    .action(({ port, out, force }: Options) => {
      const site = fileURLToPath(STUDIO_URL);
      return out === undefined ? serve(site, port) : copy(site, out, force);
    });
}

async function serve(site: string, port: number): Promise<void> {
  const files = sirv(site, { etag: true, maxAge: 0 });
  const server = createServer((request, response) => {
    // Only an isolated page may run WASM on threads.
    response.setHeader('Cross-Origin-Opener-Policy', 'same-origin');
    response.setHeader('Cross-Origin-Embedder-Policy', 'require-corp');
    if (OWN_HOST.test(request.headers.host ?? '')) files(request, response);
    else response.writeHead(403).end('The studio answers only to localhost.\n');
  });
  await once(server.listen(port, LOOPBACK), 'listening').catch((cause: NodeJS.ErrnoException) => {
    const state = { EADDRINUSE: 'in use', EACCES: 'reserved' }[cause.code ?? ''];
    if (!state) throw cause;
    throw new Error(`Port ${port} is ${state}; pass another with --port, or 0 for any.`, { cause });
  });
  const address = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`;
  console.log(`The studio is at ${address}\nPress Ctrl+C to stop it.`);
}

async function copy(site: string, out: string, force?: boolean): Promise<void> {
  const names = readdirSync(site, { recursive: true, encoding: 'utf8' }).filter((name) =>
    statSync(join(site, name)).isFile(),
  );
  if (!force) {
    refuseToReplace(
      names.map((name) => join(out, name)),
      'pass --force to replace it, or choose another folder',
    );
  }
  await writeTogether(out, names, async (staged) => {
    for (const name of names) await copyFile(join(site, name), staged(name));
  });
  console.log(`Copied the studio to ${out}. Serve it over HTTPS, under any path.`);
}
