import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Entrant } from '../harness/entrant.js';
import { parseOptions } from '../harness/options.js';

const MAIN = fileURLToPath(new URL('../main.ts', import.meta.url));

test('--json prints nothing but an array of rows, and our side of each model still runs', async () => {
  const flags = '--json --device wasm --threads 1 --peers none --rows rmsnorm,frame,dit,training';
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [
    ...['--import', 'tsx', '--conditions=@dyad/source', MAIN],
    ...flags.split(' '),
  ]);
  const rows = JSON.parse(stdout);
  expect(rows).toMatchObject(
    ['RMSNorm 600 x 1024', 'DyaPlex frame', 'DiT step', 'training step'].map((title) => ({
      name: expect.stringContaining(`wasm ${title}`),
      peer: null,
      peerMs: null,
      adapter: 'WebAssembly SIMD on 1 thread',
    })),
  );
  for (const { ms } of rows) expect(ms).toBeGreaterThan(0);
  expect(stderr).toContain('RMSNorm');
});

test.each([
  ['--rows=matmul,gemm', /^--rows has no "gemm": choose from matmul, /],
  ['--peers=torch', /^--peers has no "torch": choose from jax, tfjs, ort\.$/],
  ['--device=', /^--device has no ""/],
  ['--threads=0', /^--threads is "0": give a whole number/],
])('%s is refused in one line', (flag, message) => {
  expect(() => parseOptions([flag])).toThrow(message);
});

test('a library that crashes or hangs is reported, and starts afresh', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const entrant = new Entrant('peer', {}, 9, new URL('unruly.child.js', import.meta.url));
  onTestFinished(() => {
    entrant.stop();
    vi.useRealTimers();
  });
  const processes = [await entrant.ask('pid')];
  await expect(entrant.ask('crash')).rejects.toThrow('its process ended with SIGKILL');
  processes.push(await entrant.ask('pid'));

  const hanging = entrant.ask('hang');
  vi.advanceTimersByTime(9000);
  await expect(hanging).rejects.toThrow('it took over 9 s');
  processes.push(await entrant.ask('pid'));
  expect(new Set(processes).size).toBe(3);
});
