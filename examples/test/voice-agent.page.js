// Runs in the voice agent's page before its own scripts. Without a GPU a free render loop starves
// the sound, so frames are drawn only when a test asks for one.
const waiting = [];
window.requestAnimationFrame = (callback) => waiting.push(callback);

const seen = { mostQueued: 0, dropped: [] };
let before;

/** Notes what the page asks of its agent. */
function watch(agent) {
  const [speak, interrupt] = [agent.speak.bind(agent), agent.interrupt.bind(agent)];
  agent.speak = (...chunk) => {
    speak(...chunk);
    seen.mostQueued = Math.max(seen.mostQueued, agent.queued);
  };
  agent.interrupt = () => seen.dropped.push({ seconds: interrupt(), left: agent.queued });
  seen.agent = agent;
}

/** The share of the canvas that is drawn, and how many pixels have changed above and below the neck. */
function draw() {
  for (const callback of waiting.splice(0)) callback(performance.now());
  const canvas = document.querySelector('canvas');
  const { width, height } = canvas;
  const copy = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true });
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, width, height);
  const frame = { drawn: 0, head: 0, body: 0 };
  for (let i = 0; i < width * height; i++) {
    if (data[4 * i + 3] > 0) frame.drawn += 1 / (width * height);
    if (before && Math.abs(data[4 * i + 1] - before[4 * i + 1]) > 8)
      frame[i < 0.35 * width * height ? 'head' : 'body']++;
  }
  before = data;
  return frame;
}

/** Draws in one state of the talk, between blinks, until `count` frames in a row meet a condition. */
async function film(state, count, holds) {
  let [frames, recent] = [[], []];
  for (const end = performance.now() + 150_000; frames.length < count;) {
    if (performance.now() > end) throw new Error(`While ${state}: ${JSON.stringify(recent)}`);
    await new Promise((resolve) => setTimeout(resolve, 90));
    const { talking, user, face } = seen.agent.sample();
    const now = user.talking ? 'listening' : talking ? 'speaking' : 'waiting';
    if (now !== state || face[3] > 0) continue;
    const frame = draw();
    // The first differs from a picture of another state, which shows nothing about this one.
    frames = recent.length > 0 && holds(frame) ? [...frames, frame] : [];
    recent = [...recent.slice(-4), frame];
  }
  return frames;
}

Object.assign(window, { seen, watch, draw, film });
