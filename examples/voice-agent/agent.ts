import { LiveAgent } from '@dyad/dyaplex/live';
import { DYAPLEX_URL, PERSON_B_URL } from '@dyad/starter';
import { Stage } from './stage.js';
import { VoiceService } from './voice-service.js';

export const agent = await LiveAgent.create({ model: DYAPLEX_URL });
export const stage = new Stage(() => agent.sample());
await stage.load(PERSON_B_URL);

export const service = await VoiceService.connect({
  onSpeech: (pcm) => agent.speak(pcm, 24_000),
  onInterruption: () => agent.interrupt(),
});
agent.on('talking', ({ user }) => service.hear(user));
