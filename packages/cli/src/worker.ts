// What each further thread of `dyad eval` runs.
import { parentPort, workerData } from 'node:worker_threads';
import { mapUse } from './motion-files.js';
import { scoreShard, type Shard } from './scoring/shard.js';

if (parentPort) {
  const bytes = (await scoreShard(workerData as Shard)).serialise();
  parentPort.postMessage({ bytes, usedMap: mapUse.isUsed }, [bytes.buffer as ArrayBuffer]);
}
