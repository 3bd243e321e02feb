export * from './index.js';
export { openModel, type OpenModelOptions } from './node/open-model.js';
