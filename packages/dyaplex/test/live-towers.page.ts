export { mimi, personaplex, TOWERS_WORKER } from '@dyad/dyaplex/towers';
export { prosody } from '@dyad/speech';
export * from './live.page.js';
