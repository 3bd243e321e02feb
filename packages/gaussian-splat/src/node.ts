export { readSplatFile } from './node/read-file.js';
export { expectFfmpeg, writeVideo, type Video } from './node/video.js';
