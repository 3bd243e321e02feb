// The messages are in src/faults.ts.
const FAULT_INDEX = 1u;
const FAULT_TARGET = 2u;
const FAULT_LOGITS = 3u;
const FAULT_GRADIENT = 4u;
const FAULT_SLOT = 5u;
const FAULT_WEIGHT = 6u;
const FAULT_HALF = 7u;
