import { expose } from 'comlink';
import { exportTake } from './export.js';
import { controlsOf, generate } from './generate.js';
import { decode, listen } from './listen.js';

const jobs = { decode, listen, controlsOf, generate, exportTake };
export type Jobs = typeof jobs;

expose(jobs);
