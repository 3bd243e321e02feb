export { saveConversation } from './node/save-conversation.js';
