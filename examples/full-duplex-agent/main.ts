import { LiveAgent } from '@dyad/dyaplex/live';
import { personaplex } from '@dyad/dyaplex/towers';
import { DYAPLEX_URL, PERSON_A_URL } from '@dyad/starter';
import { show } from './stage.js';

const form = document.querySelector('form') as HTMLFormElement;
const settings = document.querySelector('fieldset') as HTMLFieldSetElement;
const button = document.querySelector('button') as HTMLButtonElement;
const bar = document.querySelector('progress') as HTMLProgressElement;
const status = document.querySelector('output') as HTMLOutputElement;
const words = document.querySelector('#words') as HTMLElement;
const field = (name: string) => form.elements.namedItem(name) as HTMLInputElement;
const typed = (name: string) => field(name).value.trim() || undefined;

let agent: LiveAgent | undefined;

async function load(): Promise<void> {
  const folder = Array.from(field('folder').files ?? []);
  const motion = await field('motion').files?.[0]?.arrayBuffer();
  agent = await LiveAgent.create({
    model: motion ?? DYAPLEX_URL,
    speech: personaplex(folder.length ? folder : field('hub').value.trim(), {
      token: typed('token'),
      role: typed('persona'),
      voice: typed('voice'),
      precision: typed('precision') as 'q4' | undefined,
      voiceOnly: !motion,
    }),
    onProgress({ name, loaded, total, checking }) {
      bar.value = loaded / total;
      status.value =
        loaded < total ? `${checking ? 'Checking' : 'Reading'} ${name}…` : 'Getting ready…';
    },
  });
  agent.on('text', ({ text }) => {
    words.textContent = (words.textContent + text).slice(-2000);
    words.scrollTop = words.scrollHeight;
  });
  let skipped = 0;
  agent.on('overrun', ({ seconds }) => {
    status.value = `This device fell behind, and has missed ${(skipped += seconds).toFixed(1)} s of sound.`;
  });
  agent.on('error', ({ message }) => update(message));
}

/** The button does whatever comes next. Returns what to tell the user. */
async function advance(): Promise<string> {
  if (!agent) {
    settings.disabled = true;
    bar.hidden = false;
    await load();
    return 'Press Start, then talk.';
  }
  if (agent.state === 'running') {
    agent.stop();
    return 'Stopped.';
  }
  await agent.start();
  return `Listening, on ${agent.device.name}. Cut in whenever you like.`;
}

function update(message: string): void {
  if (agent?.state === 'disposed') agent = undefined;
  button.textContent = !agent ? 'Load' : agent.state === 'running' ? 'Stop' : 'Start';
  button.disabled = false;
  settings.disabled = Boolean(agent);
  bar.hidden = true;
  status.value = message;
}

form.onsubmit = (event) => {
  event.preventDefault();
  button.disabled = true;
  advance().then(update, ({ message }: Error) => update(message));
};
await show(PERSON_A_URL, () => agent?.sample());
update('');
