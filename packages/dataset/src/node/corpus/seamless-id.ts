/** The parts of a name such as `V00_S0644_I00000125_P0299A`, each with its letter. */
export interface SeamlessId {
  id: string;
  /** What partners share: the vendor, the session and the prompt. */
  pair: string;
  vendor: string;
  session: string;
  prompt: string;
  /** With its suffix, if it has one. Unique only within the vendor. */
  participant: string;
}

export function parseSeamlessId(name: string): SeamlessId | undefined {
  const match = /^((V\d+)_(S\d+)_(I\d+))_(P\d+[A-Z]?)$/.exec(name.toUpperCase());
  if (!match) return undefined;
  const [id, pair, vendor, session, prompt, participant] = match;
  return { id, pair, vendor, session, prompt, participant };
}
