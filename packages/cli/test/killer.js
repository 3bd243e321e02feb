// Loaded before the command, it kills it halfway through writing its nth file.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import process from 'node:process';

const { writeFileSync } = fs;
let left = Number(process.env.KILL_IN_WRITE);

fs.writeFileSync = (path, content, options) => {
  if (--left > 0) return writeFileSync(path, content, options);
  writeFileSync(path, content.slice(0, content.length >> 1), options);
  process.kill(process.pid, 'SIGKILL');
};
syncBuiltinESMExports();
