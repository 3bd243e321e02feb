// A model hub on loopback. As the real one does, it sends those who want weights to another host.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

export const COMMIT = 'c0ffee'.padEnd(40, '0');

export interface Hub {
  url: string;
  /** By `owner/name`, and then by the file's name. */
  repositories: Record<string, Record<string, Uint8Array>>;
  /** If set, every repository is gated. */
  token?: string;
  ignoresRanges?: boolean;
  /** Sends what this makes of a file's bytes, and drops the connection if that is fewer. */
  spoil?: (bytes: Uint8Array) => Uint8Array;
  /** Answers in place of the hub's own, if this gives true. */
  intercept?: (request: IncomingMessage, response: ServerResponse) => boolean;
  requests: {
    host: 'hub' | 'storage';
    method?: string;
    name: string;
    range?: string;
    authorization?: string;
  }[];
  close(): void;
}

const CROSS_ORIGIN = {
  'access-control-allow-origin': '*',
  'access-control-allow-headers': 'authorization, range',
  'access-control-expose-headers': 'etag, x-error-code',
};

const isLarge = (name: string): boolean => name.endsWith('.safetensors');

export function etagOf(name: string, bytes: Uint8Array): string {
  const hash = isLarge(name)
    ? createHash('sha256')
    : createHash('sha1').update(`blob ${bytes.length}\0`);
  return hash.update(bytes).digest('hex');
}

export async function serveHub(repositories: Hub['repositories']): Promise<Hub> {
  const servers = (['hub', 'storage'] as const).map((host) =>
    createServer((request, response) => answer(host, request, response)).listen(0, '127.0.0.1'),
  );
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const [url, storage] = servers.map(
    (server) => `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
  );
  const close = (): void => servers.forEach((server) => server.close().closeAllConnections());
  const hub: Hub = { url, repositories, requests: [], close };

  function answer(
    host: 'hub' | 'storage',
    request: IncomingMessage,
    response: ServerResponse,
  ): void {
    const { method, headers } = request;
    const reply = (status: number, more: object = {}): ServerResponse =>
      response.writeHead(status, { ...CROSS_ORIGIN, 'x-repo-commit': COMMIT, ...more });
    const refuse = (status: number, code: string): void =>
      void reply(status, { 'x-error-code': code }).end();
    if (method === 'OPTIONS') return void reply(204).end();
    const [, id, revision, name = ''] =
      /^\/(.+?)\/resolve\/(.+?)\/(.+)$/.exec(decodeURIComponent(request.url ?? '')) ?? [];
    hub.requests.push({
      host,
      method,
      name,
      range: headers.range,
      authorization: headers.authorization,
    });
    if (hub.intercept?.(request, response)) return;
    if (!hub.repositories[id]) return refuse(401, 'RepoNotFound');
    if (host === 'hub' && hub.token && headers.authorization !== `Bearer ${hub.token}`)
      return refuse(headers.authorization ? 403 : 401, 'GatedRepo');
    if (revision !== 'main' && revision !== COMMIT) return refuse(404, 'RevisionNotFound');
    const file = hub.repositories[id][name];
    if (!file) return refuse(404, 'EntryNotFound');

    const etag = `"${etagOf(name, file)}"`;
    if (host === 'hub' && isLarge(name)) {
      const location = `${storage}${request.url}`;
      return void reply(302, {
        location,
        'x-linked-etag': etag,
        'x-linked-size': file.length,
      }).end();
    }
    const range = hub.ignoresRanges ? null : /^bytes=(\d+)-(\d*)$/.exec(headers.range ?? '');
    const [start, end] = [Number(range?.[1] ?? 0), range?.[2] ? Number(range[2]) + 1 : file.length];
    const whole = file.subarray(start, end);
    const place = range && { 'content-range': `bytes ${start}-${end - 1}/${file.length}` };
    reply(range ? 206 : 200, { etag, 'content-length': whole.length, ...place });
    const sent = method === 'HEAD' ? whole : (hub.spoil?.(whole) ?? whole);
    if (sent.length === whole.length) response.end(sent);
    else response.write(sent, () => response.socket?.end());
  }
  return hub;
}
