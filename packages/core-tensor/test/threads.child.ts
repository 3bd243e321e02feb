// Prints what becomes of a device's workers, and then leaves the process to end by itself.
import { setTimeout } from 'node:timers/promises';
import type { Worker } from 'node:worker_threads';
import { createDevice, matmul } from '@dyad/core-tensor/node';

const workers: Worker[] = [];
process.on('worker', (worker) => workers.push(worker));

const watch = (own: Worker[]) => () => own.some(({ threadId }) => threadId !== -1);

async function work() {
  const device = await createDevice({ kind: 'wasm', threads: 3 });
  const x = device.full([256, 256], 1);
  const [corner] = await matmul(x, x).read();
  return { device, corner, isRunning: watch(workers.slice(-2)) };
}

const disposed = await work();
console.log(disposed.corner);
for (let idle = false; !idle;) {
  const before = process.cpuUsage();
  await setTimeout(200);
  const { user, system } = process.cpuUsage(before);
  idle = user + system < 4000;
}
console.log(disposed.isRunning() ? 'asleep' : 'gone');

disposed.device.dispose();
while (disposed.isRunning()) await setTimeout(10);
console.log('ended');

const { isRunning } = await work().then(({ isRunning }) => ({ isRunning }));
while (isRunning()) await setTimeout(10).then(() => globalThis.gc?.());
console.log('collected');

Object.assign(globalThis, { kept: await work() });
