// Speech towers with weights, for a `LiveAgent`. They have an entry and a worker of their own, so
// that a page which uses only `prosody` carries none of their code.
import { isHubId } from '@dyad/speech';
import { worker } from './generated/towers-worker.js';
import type { LiveSpeech, TowerRequest, VoiceOptions, WeightOptions } from './live/speech.js';

export type { LiveSpeech, VoiceOptions, WeightOptions };

/** A hub id such as `kyutai/mimi`, the address of a folder such as `./mimi/`, or picked files. */
export type WeightSource = string | URL | Iterable<File>;

/** For a site that forbids blob: URLs, to serve in place of `LIVE_SCRIPTS.worker`. */
export const TOWERS_WORKER: string = worker;

/** Hears both voices through Mimi. The agent's own comes from `speak` or `follow`. */
export function mimi(from: WeightSource, options: WeightOptions = {}): LiveSpeech {
  return { request: { name: 'mimi', from: locate(from), options }, worker };
}

/** Hears the user through PersonaPlex or Moshi, which also makes the agent's voice and words. */
export function personaplex(from: WeightSource, options: VoiceOptions = {}): LiveSpeech {
  return { request: { name: 'personaplex', from: locate(from), options }, worker };
}

/** A worker from a blob: URL has no address against which to resolve the page's. */
function locate(from: WeightSource): TowerRequest['from'] {
  if (from instanceof URL) return from.href;
  if (typeof from === 'string' && from)
    return isHubId(from) ? from : new URL(from, document.baseURI).href;
  const files = Array.from<unknown>(from ?? []);
  if (files.length > 0 && files.every((file) => file instanceof File)) return files;
  throw new TypeError("Give the tower's weights: a hub id, a folder's address, or picked files.");
}
