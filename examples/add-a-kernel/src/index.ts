export { softcap } from './ops/softcap/softcap.js';
