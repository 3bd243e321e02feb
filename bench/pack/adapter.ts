// Prints the name of the WebGPU adapter, or fails with the reason that there is none.
import { createDevice } from '@dyad/core-tensor/node';

try {
  const device = await createDevice({ kind: 'webgpu' });
  console.log(`${device.info.name}${device.info.software ? ', which is software' : ''}`);
  device.dispose();
} catch (error) {
  console.log((error as Error).message);
  process.exitCode = 1;
}
