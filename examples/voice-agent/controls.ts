// The button, the status line and the choice of avatar.
import { agent, service, stage } from './agent.js';

const button = document.querySelector('button') as HTMLButtonElement;
const picker = document.querySelector('input') as HTMLInputElement;
const status = document.querySelector('#status') as HTMLOutputElement;
const caption = document.querySelector('#caption') as HTMLOutputElement;

async function start(): Promise<void> {
  button.textContent = 'Stop';
  try {
    await agent.start();
    if (agent.state === 'running') service.reply();
  } catch (error) {
    stop(`The microphone did not open (${(error as Error).message}). Allow it, and start again.`);
  }
}

function stop(message: string): void {
  agent.stop();
  service.hush();
  button.textContent = 'Start';
  status.value = message;
}

async function wear(file?: File): Promise<void> {
  if (!file) return;
  try {
    await stage.load(file);
    caption.value = `Showing ${file.name}.`;
  } catch (error) {
    caption.value = `${file.name}: ${(error as Error).message}`;
  }
}

agent.on('talking', (talks) => {
  status.value = talks.user ? 'Listening…' : talks.agent ? 'Speaking. Cut in!' : 'Your turn.';
});
agent.on('error', ({ message }) => stop(message));
button.onclick = () => (agent.state === 'stopped' ? start() : stop('Stopped.'));
picker.onchange = () => wear(picker.files?.[0]);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  void wear(event.dataTransfer?.files[0]);
};

button.disabled = picker.disabled = false;
status.value = 'Press Start, then talk.';
