import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import * as T from '@dyad/core-tensor/node';
import { createDevice as createBrowserDevice } from '@dyad/core-tensor';
import { needs, withPage } from '@dyad/testing';
import { expect, test } from 'vitest';
import { decode } from './decoder.js';

const beside = (name: string) => fileURLToPath(new URL(name, import.meta.url));

// Kept for the whole run, as the package keeps its own.
let dawn: GPU;

/** Dawn with another description of its adapter, and a way to reach the `GPUDevice`. */
async function spiedGpu(info?: Partial<GPUAdapterInfo>) {
  dawn ??= (await import('webgpu')).create([]);
  const devices: GPUDevice[] = [];
  async function requestAdapter() {
    const adapter = (await dawn.requestAdapter()) as GPUAdapter;
    const requestDevice = async (descriptor: GPUDeviceDescriptor) => {
      devices.push(await adapter.requestDevice(descriptor));
      return devices[0];
    };
    const { limits, features } = adapter;
    return { info: info ?? adapter.info, limits, features, requestDevice };
  }
  return { gpu: { requestAdapter } as unknown as GPU, devices };
}

test('without an adapter, auto says why it took WASM, and webgpu fails with the remedy', async () => {
  const gpu = { requestAdapter: async () => null } as unknown as GPU;
  expect((await T.createDevice({ gpu })).info).toMatchObject({
    kind: 'wasm',
    reason: 'WebGPU found no adapter.',
    advice: expect.stringContaining('driver'),
  });
  await expect(T.createDevice({ gpu, kind: 'webgpu' })).rejects.toThrow(/^.*no adapter.*driver.*$/);
  await expect(T.createDevice({ kind: 'cuda' as 'auto' })).rejects.toThrow(/auto, webgpu, wasm/);
  expect((await createBrowserDevice()).info.advice).toContain('@dyad/core-tensor/node');
});

test.for([
  [{ vendor: 'acme', device: 'x9' }, 'webgpu'],
  [{ vendor: 'acme', isFallbackAdapter: true }, 'wasm'],
  [{ vendor: 'mesa', device: 'llvmpipe' }, 'wasm'],
] as const)('auto, given the adapter %o, takes %s', async ([info, kind], context) => {
  needs(context, 'webgpu');
  const device = await T.createDevice({ gpu: (await spiedGpu(info)).gpu });
  expect(device.kind).toBe(kind);
  device.dispose();
});

test('past the default binding limit, an error names it; WASM computes the values', async (context) => {
  const size = 33_554_433;
  const wasm = await T.createDevice({ kind: 'wasm' });
  expect(await T.slice(T.add(wasm.full([size], 2), 1), 0, -1).item()).toBe(3);

  needs(context, 'webgpu');
  const device = await T.createDevice({ kind: 'webgpu', limits: 'default' });
  expect(() => T.add(device.full([size], 2), 1)).toThrow(
    /134217728 \(maxStorageBufferBindingSize\)/,
  );
  expect(await T.add(device.full([1], 2), 1).item()).toBe(3);
  device.dispose();
});

test.for<[string, RegExp, (device: GPUDevice) => unknown]>([
  [
    'a validation error',
    /^The GPU rejected a command .*wasm device.*$/,
    (device) => device.createBuffer({ size: 4, usage: 0 }),
  ],
  ['a lost device', /^The GPU was lost .*create another device.*$/, (device) => device.destroy()],
])('%s fails every later read', async ([, message, sabotage], context) => {
  needs(context, 'webgpu');
  const { gpu, devices } = await spiedGpu();
  const device = await T.createDevice({ kind: 'webgpu', gpu });
  const x = device.tensor([1]);
  expect(await x.item()).toBe(1);
  sabotage(devices[0]);
  await Promise.all([x, T.relu(x)].map((tensor) => expect(tensor.read()).rejects.toThrow(message)));
  await expect(x.read()).rejects.toThrow(message);
  device.dispose();
  expect(() => T.relu(x)).toThrow(/was disposed/);
});

test.for(['dispose', 'abandon'])(
  'Node collects garbage, computes again, and exits by itself after %s',
  async (ending, context) => {
    needs(context, 'webgpu');
    const flags = ['--expose-gc', '--conditions=@dyad/source', '--import=tsx'];
    const { stdout } = await promisify(execFile)(
      process.execPath,
      [...flags, beside('exit.child.ts'), ending],
      { timeout: 90_000 },
    );
    expect(stdout).toBe('2\n4\n');
  },
);

test('Node survives collecting garbage right after a device is disposed', async (context) => {
  needs(context, 'webgpu');
  const flags = ['--expose-gc', '--conditions=@dyad/source', '--import=tsx'];
  const { stdout } = await promisify(execFile)(process.execPath, [
    ...flags,
    beside('churn.child.ts'),
  ]);
  expect(stdout).toBe('survived\n');
});

test('with no Vulkan driver, Node takes WASM and writes nothing to standard error', async (context) => {
  context.skip(process.platform !== 'linux', 'only Linux can hide its GPU drivers');
  const script = `
    const { createDevice } = await import('@dyad/core-tensor/node');
    console.log((await createDevice()).kind);`;
  const env = { ...process.env, VK_ICD_FILENAMES: beside('no-driver.json') };
  const flags = ['--conditions=@dyad/source', '--import=tsx', '--input-type=module'];
  const output = await promisify(execFile)(process.execPath, [...flags, '-e', script], { env });
  expect(output).toEqual({ stdout: 'wasm\n', stderr: '' });
});

test('Chromium decodes the same tokens on both back ends as Node', async (context) => {
  needs(context, 'browser');
  const expected = await decode(await T.createDevice({ kind: 'wasm' }), 1, 10, false);
  const found = await withPage(beside('browser.page.ts'), {}, (page) =>
    page.evaluate('entry.run()'),
  );
  expect(found).toEqual(
    ['wasm', 'webgpu'].map((kind) => ({
      kind,
      tokens: expected,
      slopes: [2, 4],
      packed: [15, 30],
    })),
  );
});
