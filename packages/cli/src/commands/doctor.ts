import { spawnSync } from 'node:child_process';
import { matmul, scope, type Device, type DeviceKind } from '@dyad/core-tensor';
import { Command } from 'commander';
import { deviceOption, jsonOption, withDevice } from '../options.js';

export function doctorCommand(): Command {
  return new Command('doctor')
    .description('tell which device is used, and how to get a better one')
    .addOption(deviceOption())
    .addOption(jsonOption())
    .action(({ device: kind, json }: { device: DeviceKind; json?: boolean }) =>
      withDevice(kind, async (device) => {
        await checkArithmetic(device);
        const ffmpeg = spawnSync('ffmpeg', ['-version']).status === 0;
        const { info } = device;
        if (json) {
          console.log(JSON.stringify({ node: process.versions.node, device: info, ffmpeg }));
          return;
        }
        console.log(`Node    ${process.versions.node}`);
        console.log(`Device  ${info.name} (${info.kind}); a test product came out right.`);
        for (const line of [info.reason, info.advice]) if (line) console.log(`        ${line}`);
        if (info.threads) console.log(`Threads ${info.threads}; DYAD_THREADS sets another number.`);
        console.log(
          ffmpeg
            ? 'ffmpeg  Found, so M4A and video files open too.'
            : 'ffmpeg  Not on the PATH. WAV, FLAC, MP3 and Ogg open without it; install it for M4A and video.',
        );
      }),
    );
}

async function checkArithmetic(device: Device): Promise<void> {
  const square = await scope(() => {
    const x = device.tensor([1, 2, 3, 4], [2, 2]);
    return matmul(x, x).read();
  });
  if (square.join() !== '7,10,15,22') {
    throw new Error(
      `${device.info.name} multiplies wrongly; update its driver, or pass --device wasm.`,
    );
  }
}
