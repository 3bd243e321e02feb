export { readAnnotations, type Annotations } from './node/annotations.js';
export { matchClips, type ClipFiles, type Matches } from './node/clips.js';
export { findMembers, isMotionFile, preferredMotions, listCorpus } from './node/folders.js';
export { readMotionFile, type MotionFileOptions } from './node/motion-files.js';
export {
  positionsOf,
  readConversation,
  readPositions,
  readVoice,
  type PositionOptions,
} from './node/read.js';
export type { Manifest, ShardEntry, TrackStatistics } from './node/shards/manifest.js';
export { isPrepared, openPrepared, preparedSettings, type Prepared } from './node/shards/open.js';
export type { States } from './node/shards/states.js';
export { Shard } from './node/shards/shard.js';
export { codecId, stretchesOf } from './node/shards/manifest.js';
export type { ShardContents, ShardPlan, ShardSource } from './node/shards/plan.js';
export { writeShards, type WriteShardsOptions, type WrittenShards } from './node/shards/write.js';
export { checkCorpus, type CheckOptions, type CorpusReport } from './node/corpus/check.js';
export { openCorpus } from './node/corpus/open.js';
export { RecordingError } from './node/corpus/problems.js';
export type * from './node/corpus/types.js';
export { planSeamlessFetch, type FetchOptions, type FetchPlan } from './node/fetch/plan.js';
export { fetchSeamless, type FetchResult } from './node/fetch/seamless.js';
export { findTranscript, readTranscript, timedWords, type TimedWord } from './node/words.js';
