import { createDevice, gradients, mul, sum } from '@dyad/core-tensor';
import { encodeSafetensors, linear, loadMatrix, openSafetensors } from '@dyad/core-tensor';
import { decode } from './decoder.js';

export async function run() {
  const results = [];
  for (const kind of ['wasm', 'webgpu'] as const) {
    const device = await createDevice({ kind });
    const x = device.tensor([1, 2]);
    const slopes = [...(await gradients({ x }, () => sum(mul(x, x))).grads.x.read())];
    const w = { shape: [2, 2], data: Float32Array.of(-5, 10, 30, 0) };
    const file = await openSafetensors(new Blob([encodeSafetensors({ w }, {}, { floats: 'F16' })]));
    const packed = [
      ...(await linear(x, await loadMatrix(device, file, 'w', { precision: 'q4' })).read()),
    ];
    results.push({ kind: device.kind, tokens: await decode(device, 1, 10, true), slopes, packed });
    device.dispose();
  }
  return results;
}
