import type { SpeechStream, SpeechTower } from './tower.js';

/**
 * A tower that has the states of `listener` and the voice of `speaker`, so that a motion model that
 * was trained on the first can move to the second. The model then hears that voice, but not its mind.
 */
export function withVoice(listener: SpeechTower, speaker: SpeechTower): SpeechTower {
  if (listener.speaks || !speaker.speaks)
    throw new Error('withVoice takes a tower that only listens, and then one that speaks.');
  const { name, layers, width } = listener;
  return {
    name,
    layers,
    width,
    speaks: true,
    open(options) {
      const speaking = speaker.open(options);
      try {
        return chain(listener.open({ keepOn: options?.keepOn }), speaking);
      } catch (error) {
        speaking.dispose?.();
        throw error;
      }
    },
  };
}

function chain(listening: SpeechStream, speaking: SpeechStream): SpeechStream {
  return {
    async step(a, b) {
      const { reply = b, text } = await speaking.step(a, b);
      return { ...(await listening.step(a, reply)), reply, text };
    },
    dispose() {
      listening.dispose?.();
      speaking.dispose?.();
    },
  };
}
