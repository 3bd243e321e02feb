// A type that failed to resolve would be `any`, and would accept these mistakes.
import { createDevice } from '@dyad/core-tensor';
import { LiveAgent } from '@dyad/dyaplex/live';
import { SplatRenderer } from '@dyad/gaussian-splat';
import { DYAPLEX_URL } from '@dyad/starter';

const { gpu } = await createDevice();
if (gpu) new SplatRenderer(gpu);
// @ts-expect-error It takes a GPUDevice.
new SplatRenderer({});

const agent = await LiveAgent.create({ model: DYAPLEX_URL });
// @ts-expect-error Rotations are a Float32Array.
agent.sample().motion.rotations.push(0);
