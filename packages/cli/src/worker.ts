// What each further thread of `dyad eval` runs.
import { parentPort, workerData } from 'node:worker_threads';
import { scoreShard, toPart, type Shard } from './scoring/shard.js';

if (parentPort) {
  const part = toPart(await scoreShard(workerData as Shard));
  parentPort.postMessage(part, [part.evaluation.buffer as ArrayBuffer]);
}
