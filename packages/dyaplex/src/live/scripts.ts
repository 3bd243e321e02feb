import { worker, worklet } from '../generated/scripts.js';

export type ScriptName = 'worker' | 'worklet';
export type ScriptUrls = Record<ScriptName, string | URL>;

/** The text of the two scripts, for a site that must serve them as files of its own. */
export const LIVE_SCRIPTS: Record<ScriptName, string> = { worker, worklet };

const blobUrls = new Map<string, string>();

/** Made once for the page, since a browser may read a script well after it was asked to. */
export function scriptUrl(
  name: ScriptName,
  urls?: ScriptUrls,
  text = LIVE_SCRIPTS[name],
): string | URL {
  if (urls) return urls[name];
  const url =
    blobUrls.get(text) ?? URL.createObjectURL(new Blob([text], { type: 'text/javascript' }));
  blobUrls.set(text, url);
  return url;
}

export function scriptError(name: ScriptName, cause?: unknown): Error {
  return new Error(
    `The live agent's ${name} did not start. If the page has a content security policy, allow blob: scripts, or serve LIVE_SCRIPTS and name them in \`scripts\`.`,
    { cause },
  );
}
