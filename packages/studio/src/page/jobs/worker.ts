import { expose } from 'comlink';
import { exportTake } from './export.js';
import { controlsOf, generate } from './generate.js';
import { isForeign, listen } from './listen.js';

const jobs = { isForeign, listen, controlsOf, generate, exportTake };
export type Jobs = typeof jobs;

expose(jobs);
