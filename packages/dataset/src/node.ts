export { readAnnotations, type Annotations } from './node/annotations.js';
export { matchClips, type ClipFiles, type Matches } from './node/clips.js';
export { findMembers, isMotionFile, preferredMotions, listCorpus } from './node/folders.js';
export { readMotionFile, type MotionFileOptions } from './node/motion-files.js';
export { readConversation, readPositions, readVoice, type PositionOptions } from './node/read.js';
export type { Manifest, ShardEntry, TrackStatistics } from './node/shards/manifest.js';
export { isPrepared, openPrepared, type Prepared } from './node/shards/open.js';
export { Shard } from './node/shards/shard.js';
