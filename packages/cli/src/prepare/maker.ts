import type { Conversation } from '@dyad/dataset';
import type { Pair, ShardContents, ShardPlan } from '@dyad/dataset/node';

export const GESTURES_FILE = 'gestures.safetensors';
export const GESTURE_CODEC_FILE = 'gesture-codec.safetensors';

/** One model's part of a plan. */
export interface ShardMaker extends Pick<
  ShardPlan,
  'config' | 'settings' | 'files' | 'buckets' | 'tokeniser'
> {
  shardOf(conversation: Conversation, pair: Pair): Promise<ShardContents>;
}
