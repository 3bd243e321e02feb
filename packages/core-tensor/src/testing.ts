// What an operation's cases are written with, and held to.
export { sizeOf } from './shape.js';
export { constants, flat, floats, ints, range, tabulate, total } from './testing/cases.js';
export type { Case, Input } from './testing/cases.js';
export { check, VARIANTS } from './testing/check.js';
export { time, type Timing } from './testing/time.js';
