// The 17 streams of a frame: B's text, B's eight codes, and A's eight. B is the agent.

export const CODEBOOKS = 8;
export const STREAMS = 1 + 2 * CODEBOOKS;
/** Where each person's codes begin. The first is the semantic code, and the rest are acoustic. */
export const [B, A] = [1, 1 + CODEBOOKS];

/** In frames: acoustic codes reach the model one later than text and semantic codes. */
export const DELAYS = [0, 0, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1];

/** Text tokens that are not words. `EPAD` ends a run of `PAD`, and `NO_TEXT` embeds to zero. */
export const [NO_TEXT, EPAD, PAD] = [-1, 0, 3];
