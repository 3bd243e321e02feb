export { readAnnotations, type Annotations } from './node/annotations.js';
export { matchClips, type ClipFiles, type Matches } from './node/clips.js';
export { findMembers, listCorpus } from './node/folders.js';
export { readConversation, readMotionFile, readPositions, readVoice } from './node/read.js';
export type { MotionFileOptions } from './node/read.js';
