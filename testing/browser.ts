import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname } from 'node:path';
import { build } from 'esbuild';
import type { Browser, Page } from 'playwright-core';
import which from 'which';

const WEBGPU_FLAGS = ['--enable-unsafe-webgpu', '--enable-features=Vulkan'];
const SOFTWARE_FLAGS = [
  '--use-vulkan=swiftshader',
  '--use-webgpu-adapter=swiftshader',
  '--use-angle=swiftshader',
];

export function findChromium(): string | undefined {
  return ['chromium', 'chromium-browser', 'google-chrome']
    .map((name) => which.sync(name, { nothrow: true }))
    .find((path) => path !== null);
}

export interface ChromiumOptions {
  /** A WAV file that plays, in a loop, into a microphone that pages may open without asking. */
  microphone?: string;
  /** Opens a window, on the machine's own GPU. */
  hardware?: boolean;
  args?: string[];
}

/** Chromium with WebGPU, on a software adapter by default. */
export async function launchChromium(options: ChromiumOptions = {}): Promise<Browser> {
  const { microphone, hardware = false, args = [] } = options;
  const fakeDevices = microphone
    ? [
        '--use-fake-device-for-media-stream',
        '--use-fake-ui-for-media-stream',
        `--use-file-for-fake-audio-capture=${microphone}`,
      ]
    : [];
  // It takes half a second to load, and most test files open no browser.
  const { chromium } = await import('playwright-core');
  return chromium.launch({
    executablePath: findChromium(),
    headless: !hardware,
    args: [...WEBGPU_FLAGS, ...(hardware ? [] : SOFTWARE_FLAGS), ...fakeDevices, ...args],
  });
}

/**
 * Bundles `entry` for the browser, opens it in Chromium with its exports on `globalThis.entry`,
 * and serves `files` beside it by name, on loopback, with any `headers` as they are at each request.
 */
export async function withPage<T>(
  entry: string,
  files: Record<string, Uint8Array>,
  use: (page: Page) => Promise<T>,
  options?: ChromiumOptions & { headers?: Record<string, string> },
): Promise<T> {
  const bundle = await build({
    entryPoints: [entry],
    bundle: true,
    write: false,
    format: 'esm',
    target: 'es2022',
    conditions: ['@dyad/source'],
  });
  const served: Record<string, Uint8Array | string | undefined> = {
    ...files,
    'entry.js': bundle.outputFiles[0].contents,
    'index.html': '<!doctype html><body style="margin: 0">',
  };
  const types: Record<string, string | undefined> = {
    '.js': 'text/javascript',
    '.html': 'text/html',
  };
  const server = createServer((request, response) => {
    const name = (request.url ?? '/').slice(1);
    const body = served[name];
    const type = types[extname(name)] ?? 'application/octet-stream';
    response.writeHead(body ? 200 : 404, { 'content-type': type, ...options?.headers }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const browser = await launchChromium(options);
    try {
      const page = await browser.newPage();
      await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/index.html`);
      await page.evaluate("import('./entry.js').then((entry) => { globalThis.entry = entry; })");
      return await use(page);
    } finally {
      await browser.close();
    }
  } finally {
    server.close();
  }
}
