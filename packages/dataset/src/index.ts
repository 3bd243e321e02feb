export { alignConversation, type Conversation, type Person } from './conversation.js';
export { splitCorpus, type Split } from './split.js';
export { drawStrangers, seedFor } from './draws.js';
export { aspectFault, removeJitter, SMOOTHING_SECONDS } from './processing.js';
export { ALONE, rankFrom, shareOf, type Rank } from './ranks.js';
