// Times products with packed weights beside `linear` on a float32 tensor, and streams a checkpoint:
//   npm run recipe -- recipes/benchmarks/large-weights.ts [device] [megabytes of the checkpoint]
// On WASM and on a software GPU the times are processor time, which other work hardly changes.
import { mkdtemp, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as T from '@dyad/core-tensor/node';

const [kind = 'auto', megabytes = '1000'] = process.argv.slice(2);
const device = await T.createDevice({ kind: kind as T.DeviceKind, threads: 1 });
const onProcessor = device.kind === 'wasm' || device.info.software;
/** One of PersonaPlex's attention projections. */
const WIDTH = 4096;
const SHAPE = [WIDTH, WIDTH];

function now(): number {
  const { user, system } = process.cpuUsage();
  return onProcessor ? (user + system) / 1000 : performance.now();
}

async function milliseconds(run: () => Promise<unknown>): Promise<number> {
  const start = now();
  await run();
  return now() - start;
}

const random = new T.Random(1);
const values = new Float32Array(WIDTH * WIDTH).map(() => random.normal(0, 0.02));

/** Writes `count` matrices in bf16. */
async function writeCheckpoint(path: string, count: number): Promise<void> {
  const bits = new Uint32Array(values.buffer);
  const halves = new Uint16Array(values.length).map((_, i) => bits[i] >>> 16);
  const entries = Array.from({ length: count }, (_, i) => [
    `w${i}`,
    { dtype: 'BF16', shape: SHAPE, data_offsets: [i, i + 1].map((n) => n * halves.byteLength) },
  ]);
  const header = JSON.stringify(Object.fromEntries(entries));
  const file = await open(path, 'wx');
  await file.write(new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer));
  await file.write(header);
  for (let i = 0; i < count; i++) await file.write(new Uint8Array(halves.buffer));
  await file.close();
}

async function timeLoading(path: string): Promise<void> {
  const source = await T.openFile(path);
  const file = await T.openSafetensors(source);
  const matrices: T.PackedMatrix[] = [];
  const weights = file.tensors.size * T.packedBytes(SHAPE, 'q4');
  const before = process.memoryUsage.rss();
  let peak = before;
  const onProgress = (): void => void (peak = Math.max(peak, process.memoryUsage.rss()));
  const loading = await milliseconds(async () => {
    await T.expectRoom(device, 'The checkpoint', { weights });
    for (const name of file.tensors.keys())
      matrices.push(await T.loadMatrix(device, file, name, { precision: 'q4', onProgress }));
  });
  for (const matrix of matrices) matrix.dispose();
  const widening = await milliseconds(async () => {
    for (const name of file.tensors.keys()) await file.read(name);
  });
  console.log(
    `${T.formatBytes(source.size)} of bf16 to ${T.formatBytes(weights)} of q4: ` +
      `${(source.size / 2 / loading / 1000).toFixed(0)} million values a second, ` +
      `${(loading / widening).toFixed(1)} times as long as only reading them as floats; ` +
      `the process grew by ${T.formatBytes(peak - before)}`,
  );
}

/** The best of five runs. A hardware GPU repeats the product, so that a readback weighs little. */
async function timeProduct(rows: number, weights: T.Tensor | T.PackedMatrix): Promise<number> {
  const repeats = device.info.software ? 1 : onProcessor ? 4 : 100;
  const x = device.tensor(values.subarray(0, rows * WIDTH), [rows, WIDTH]);
  const product = device.record(() => T.linear(x, weights));
  let best = Infinity;
  for (let run = 0; run < 5; run++) {
    const time = await milliseconds(() => {
      for (let i = 0; i < repeats; i++) product.replay();
      return device.read([]);
    });
    best = Math.min(best, time / repeats);
  }
  product.dispose();
  x.dispose();
  return best;
}

async function relativeError(matrix: T.PackedMatrix, exact: T.Tensor): Promise<number> {
  const share = await T.scope(() => {
    const squares = T.squaredError(T.embedding(matrix, device.arange(WIDTH)), exact);
    return T.div(squares, T.mean(T.mul(exact, exact))).item();
  });
  return Math.sqrt(share);
}

console.log(`${device.info.name}${device.info.software ? ' (software)' : ''}`);
const folder = await mkdtemp(join(tmpdir(), 'dyad-'));
try {
  const path = join(folder, 'model.safetensors');
  await writeCheckpoint(path, Math.ceil((1e6 * Number(megabytes)) / (2 * values.length)));
  await timeLoading(path);
} finally {
  await rm(folder, { recursive: true });
}

const ROWS = [1, 32];
const tensor = device.tensor(values, SHAPE);
const peers: number[] = [];
for (const rows of ROWS) peers.push(await timeProduct(rows, tensor));
console.log(
  `A tensor: ${ROWS.map((rows, i) => `${rows} x ${WIDTH} in ${peers[i].toFixed(2)} ms`).join(', ')}`,
);
for (const precision of T.PRECISIONS) {
  const matrix = T.PackedMatrix.from(tensor, precision);
  const speeds = [];
  for (const [i, rows] of ROWS.entries())
    speeds.push((peers[i] / (await timeProduct(rows, matrix))).toFixed(2));
  const error = 100 * (await relativeError(matrix, tensor));
  console.log(
    `${precision}: ${speeds.join(' and ')} times as fast, ${error.toPrecision(2)}% error`,
  );
  matrix.dispose();
}
device.dispose();
