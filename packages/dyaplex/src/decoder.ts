// Streaming inference (DyaPlex 4.4). A frame's whole work, from the partner's features through all
// its codes to both people's decoded features, is recorded once and replayed.
import {
  add,
  copyInto,
  mul,
  reshape,
  slice,
  sub,
  type Recording,
  type Tensor,
} from '@dyad/core-tensor';
import { featureWidth, FRAMES_PER_STEP } from '@dyad/rvq-vae';
import type { SpeechFrame } from '@dyad/speech';
import { AttentionProbe, weighAttention, type SpeechAttention } from './attention.js';
import { depthSampler } from './depth-sampler.js';
import { flatSampler } from './flat-sampler.js';
import { WITHHELD } from './layout.js';
import type { DyaPlex } from './model.js';
import type { Sampling } from './sampling.js';

/** `both` samples A and B. `agent` takes A's motion as it is observed, and samples B. */
export type Mode = 'both' | 'agent';

export interface Observation {
  /** [2, featureWidth] */
  features: Float32Array;
  /** How much of the partner the features really show. */
  seen: 'all' | 'upper body' | 'nothing';
}

export interface DecodedFrame {
  /** [stepLength] */
  tokens: Int32Array;
  /** [people sampled, 2, featureWidth] */
  features: Float32Array;
  attention?: SpeechAttention;
}

export class FrameDecoder {
  /** The frame's number. */
  private readonly frame: Tensor;
  /** [1, 1, speechWidth] for each layer of the speech tower. */
  private readonly speech: Tensor[];
  private readonly partner: Tensor;
  /** A's tokens are `keep * code + base`, so that the host can withhold codes that it never sees. */
  private readonly keep: Tensor;
  private readonly base: Tensor;
  private readonly recording: Recording<Tensor[]>;
  private readonly owned: { dispose(): void }[] = [];

  constructor(
    private readonly model: DyaPlex,
    private readonly mode: Mode,
    speechLayers: number,
    private readonly options: Sampling & { attention?: boolean },
  ) {
    const { device, config, tower } = model;
    if (mode === 'both' && !config.tower.partner) {
      throw new Error(
        'This model was trained without the partner, so it moves B alone; give it a partner.',
      );
    }
    const zeros = (shape: number[], dtype?: 'int32'): Tensor =>
      this.own(device.zeros(shape, dtype).keep());
    this.frame = zeros([1], 'int32');
    this.speech = Array.from({ length: speechLayers }, () =>
      zeros([1, 1, config.tower.speechWidth]),
    );
    this.partner = zeros([1, FRAMES_PER_STEP, featureWidth(config.codec)]);
    this.keep = zeros([tower.layout.slots.length], 'int32');
    this.base = zeros([tower.layout.slots.length], 'int32');
    try {
      this.recording = this.own(this.record());
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  /** One frame, for one replay and one readback. */
  async step({ states, deviceStates }: SpeechFrame, partner?: Observation): Promise<DecodedFrame> {
    this.speech.forEach((layer, l) =>
      deviceStates ? copyInto(layer, deviceStates[l]) : layer.write(states[l]),
    );
    if (this.mode === 'agent') this.observe(partner);
    const { device, config } = this.model;
    const [tokens, features, ...probed] = await device.read(this.recording.replay());
    return {
      tokens: tokens as Int32Array,
      features: features as Float32Array,
      ...(this.options.attention && { attention: weighAttention(config.tower, probed) }),
    };
  }

  dispose(): void {
    for (const resource of this.owned.splice(0)) resource.dispose();
  }

  private own<Resource extends { dispose(): void }>(resource: Resource): Resource {
    this.owned.push(resource);
    return resource;
  }

  private observe(partner?: Observation): void {
    const { layout } = this.model.tower;
    const seen = partner?.seen ?? 'nothing';
    const tokensOf = (code: number): number[] =>
      layout.slots.map(({ legs }, slot) => {
        const hidden = seen === 'nothing' || (seen === 'upper body' && legs);
        return layout.token(0, slot, hidden ? WITHHELD : code);
      });
    const base = tokensOf(0);
    this.base.write(base);
    this.keep.write(tokensOf(1).map((token, slot) => token - base[slot]));
    if (partner && seen !== 'nothing') this.partner.write(partner.features);
  }

  private record(): Recording<Tensor[]> {
    const { device, codec, tower } = this.model;
    const { slots, turnLength } = tower.layout;
    const observes = this.mode === 'agent';
    const caches = tower.createCaches();
    for (const cache of caches.flatMap(Object.values)) if (cache) this.own(cache);
    const encoding = this.own(codec.openHistory('encoder'));
    const decoding = this.own(codec.openHistory('decoder', observes ? 1 : 2));
    const bandStarts = this.own(device.ints(slots.map(({ band }) => band[0])).keep());
    const setting = { model: this.model, sampling: this.options, caches, own: this.own.bind(this) };
    const sampleFrame = tower.depth ? depthSampler(setting, tower.depth) : flatSampler(setting);
    const partnerTokens = (): Tensor => {
      const codes = reshape(codec.encode(this.partner, encoding), [-1]);
      return add(mul(codes, this.keep), this.base);
    };

    return device.record(() => {
      const heard = tower.listen(this.speech, this.frame, caches);
      const probe = this.options.attention
        ? new AttentionProbe(tower.blocks, heard, caches)
        : undefined;
      const hearing = probe?.hearing ?? heard;
      const tokens = sampleFrame(this.frame, hearing, observes ? partnerTokens() : undefined);
      copyInto(this.frame, add(this.frame, 1));
      const turns = reshape(observes ? slice(tokens, 0, turnLength) : tokens, [-1, 1, turnLength]);
      const codes = sub(slice(turns, 2, 1), bandStarts);
      return [tokens, codec.decode(codes, decoding), ...(probe?.finish() ?? [])];
    });
  }
}
