// What the live agent's tests do inside Chromium.
import { LIVE_SCRIPTS, LiveAgent } from '@dyad/dyaplex/live';
import { createMotion } from '@dyad/smplx';

export { createMotion, LIVE_SCRIPTS, LiveAgent };

/** Every microphone that the page has opened. */
export const microphones: { track: MediaStreamTrack; constraints: MediaStreamConstraints }[] = [];
const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (constraints) => {
  const stream = await getUserMedia(constraints);
  microphones.push({ track: stream.getAudioTracks()[0], constraints });
  return stream;
};
export const openMicrophones = () =>
  microphones.filter(({ track }) => track.readyState === 'live').length;

/** The agent's voice: eight seconds at 24 kHz. */
export const speech = new Float32Array(await (await fetch('speech')).arrayBuffer());

export async function until(holds: () => boolean): Promise<void> {
  while (!holds()) await new Promise((resume) => setTimeout(resume, 5));
}

export const failure = async (run: () => unknown) => {
  try {
    await run();
    return 'it did not fail';
  } catch (error) {
    return `${error.name}: ${error.message}`;
  }
};

/** Runs `use` on an agent whose steps are kept, and disposes of it. */
export async function withAgent(options, use) {
  const agent = await LiveAgent.create({ model: 'model', ...options });
  const steps = [];
  agent.on('step', (step) => steps.push(step));
  const pass = (count: number, end = steps.length + count) => until(() => steps.length >= end);
  try {
    return await use({ agent, steps, pass });
  } finally {
    agent.dispose();
  }
}
