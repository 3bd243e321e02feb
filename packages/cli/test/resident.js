// Runs the built command once for each message, as bin/dyad.js does, and answers with its status.
import { main } from '../dist/index.js';

process.on('message', async ({ cwd, args }) => {
  const home = process.cwd();
  process.chdir(cwd);
  await main([...process.argv, ...args]);
  const status = process.exitCode ?? 0;
  process.exitCode = 0;
  process.chdir(home);
  process.send(status);
});
