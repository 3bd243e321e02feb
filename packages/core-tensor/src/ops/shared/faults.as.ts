// The messages are in src/faults.ts.
export const FAULT_INDEX = 1;
export const FAULT_TARGET = 2;
export const FAULT_LOGITS = 3;
export const FAULT_GRADIENT = 4;
export const FAULT_SLOT = 5;
export const FAULT_WEIGHT = 6;
export const FAULT_HALF = 7;
