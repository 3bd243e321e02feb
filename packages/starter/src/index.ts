// Each URL is written out in full, which is the form in which bundlers find and copy assets.

/** A DyaPlex checkpoint trained on the rehearsal corpus, for `DyaPlex.load`. */
export const DYAPLEX_URL: URL = new URL('../assets/dyaplex.safetensors', import.meta.url);

/** A flow-matching checkpoint trained on the same corpus, for `FlowModel.load`. */
export const FLOW_URL: URL = new URL('../assets/flow.safetensors', import.meta.url);

/** Two dressed people on the 55 SMPL-X joints, as skinned glb files. */
export const PERSON_A_URL: URL = new URL('../assets/person-a.glb', import.meta.url);
export const PERSON_B_URL: URL = new URL('../assets/person-b.glb', import.meta.url);

/** A synthesised conversation: A on the left channel, B on the right. */
export const SAMPLE_URL: URL = new URL('../assets/sample.flac', import.meta.url);
