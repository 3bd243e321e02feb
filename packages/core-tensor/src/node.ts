export * from './index.js';
export { createDevice } from './node/create-device.js';
export { openFile } from './node/open-file.js';
