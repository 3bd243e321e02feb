/**
 * Kernels cannot throw. One that meets a bad value stores a code in the device's fault word, and
 * the next read throws the message. `ops/shared/faults.*` hold the codes.
 */
export const FAULT_MESSAGES: Readonly<Record<number, string>> = {
  1: 'embedding or scatterAdd: an index lies outside the table; check the ids against its length.',
  2: 'crossEntropy: a target lies outside its band, or a band outside the logits; correct it, or give the row weight 0.',
  3: 'sample: the logits are not finite; check the weights and the inputs for NaN.',
  4: 'AdamW: the gradient is not finite, so the parameters were left as they were; lower the learning rate, or check the data for NaN.',
  5: 'KvCache: a slot is negative; pass `slots` when appending hidden (negative) positions.',
  6: 'A weight is not finite, or is past 1e30; the checkpoint is damaged, so download or save it again.',
  7: 'A weight, key or value does not fit in f16, which ends at 65504; use the precision bf16.',
};
