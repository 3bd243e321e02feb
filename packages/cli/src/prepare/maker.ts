import type { Conversation } from '@dyad/dataset';
import type { Pair, ShardContents, ShardPlan } from '@dyad/dataset/node';
import type { Speech } from '../speech/speech.js';

export const GESTURES_FILE = 'gestures.safetensors';
export const GESTURE_CODEC_FILE = 'gesture-codec.safetensors';

/** One model's part of a plan. */
export interface ShardMaker extends Pick<
  ShardPlan,
  'config' | 'settings' | 'files' | 'buckets' | 'tokeniser'
> {
  /** Its weights are loaded for the first conversation that has to be read. */
  speech: Speech;
  shardOf(conversation: Conversation, pair: Pair): Promise<ShardContents>;
}
