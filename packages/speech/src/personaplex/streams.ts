// The 17 streams of a frame: B's text, B's eight codes, and A's eight. B is the agent.

export const CODEBOOKS = 8;
export const STREAMS = 1 + 2 * CODEBOOKS;
/** Where each person's codes begin. The first is the semantic code, and the rest are acoustic. */
export const B = 1;
export const A = B + CODEBOOKS;

/** In frames: acoustic codes reach the model one later than text and semantic codes. */
export const DELAYS = [0, 0, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1];

/** The text between words, and the last of the tokens that are not pieces of one. */
export const PAD = 3;
/** Ends a run of `PAD`. */
export const EPAD = 0;
/** Embeds to zero. */
export const NO_TEXT = -1;
