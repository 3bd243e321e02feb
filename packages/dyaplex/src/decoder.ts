// Streaming inference (DyaPlex 4.4). A frame's whole work, from the partner's features through all
// its token steps to both people's decoded features, is recorded once and replayed.
import {
  add,
  concat,
  copyInto,
  mul,
  reshape,
  sample,
  slice,
  sub,
  type Recording,
  type Tensor,
} from '@dyad/core-tensor';
import { featureWidth, FRAMES_PER_STEP } from '@dyad/rvq-vae';
import type { SpeechFrame } from '@dyad/speech';
import { AttentionProbe, weighAttention, type SpeechAttention } from './attention.js';
import { WITHHELD } from './layout.js';
import type { DyaPlex } from './model.js';
import type { BlockCaches, Hearing } from './tower.js';

export interface Sampling {
  /** One seed always gives the same motion on one device. 0 by default. */
  seed?: number;
  /** Lower is calmer and more repetitive. The model's own by default. */
  temperature?: number;
  /** Draws only among this many likeliest codes; 0 keeps all. The model's own by default. */
  topK?: number;
}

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
  /** The position of the frame's first token, and the frame's own number. */
  private readonly position: Tensor;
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
    this.position = zeros([1], 'int32');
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
    const { slots, stepLength, tags } = tower.layout;
    const observes = this.mode === 'agent';
    const caches = tower.createCaches();
    for (const cache of caches.flatMap(Object.values)) if (cache) this.own(cache);
    const encoding = this.own(codec.openHistory('encoder'));
    const decoding = this.own(codec.openHistory('decoder', observes ? 1 : 2));
    const constant = (values: number[]): Tensor => this.own(device.ints(values).keep());
    const places = constant([...Array(stepLength).keys()]);
    const bandStarts = constant(slots.map(({ band }) => band[0]));
    const tagTokens = constant(tags);

    return device.record(() => {
      const heard = tower.listen(this.speech, this.frame, caches);
      const probe = this.options.attention ? new AttentionProbe(heard, caches) : undefined;
      const hearing = probe?.hearing ?? heard;
      const sequence = new Sequence(this.model, add(places, this.position), hearing, caches);
      const sampled: Tensor[] = [];
      for (const speaker of [0, 1]) {
        sequence.push(slice(tagTokens, 0, speaker, speaker + 1));
        if (speaker === 0 && observes) {
          const codes = reshape(codec.encode(this.partner, encoding), [-1]);
          sequence.push(add(mul(codes, this.keep), this.base));
          continue;
        }
        slots.forEach(({ band, fixed }, slot) => {
          const token = fixed
            ? slice(bandStarts, 0, slot, slot + 1)
            : sequence.draw(band, this.options);
          sequence.push(token);
          sampled.push(token);
        });
      }
      const tokens = sequence.finish();
      copyInto(this.position, add(this.position, stepLength));
      copyInto(this.frame, add(this.frame, 1));
      const codes = sub(reshape(concat(sampled, 0), [-1, 1, slots.length]), bandStarts);
      return [tokens, codec.decode(codes, decoding), ...(probe?.finish() ?? [])];
    });
  }
}

/** One frame's tokens. Known ones wait until a draw needs them, and pass the tower together. */
class Sequence {
  private readonly tokens: Tensor[] = [];
  private waiting: Tensor[] = [];
  private passed = 0;

  constructor(
    private readonly model: DyaPlex,
    private readonly positions: Tensor,
    private readonly hearing: Hearing,
    private readonly caches: BlockCaches[],
  ) {}

  push(tokens: Tensor): void {
    this.tokens.push(tokens);
    this.waiting.push(tokens);
  }

  /** Equation 5. Computing only the band's logits is the band mask. */
  draw(band: [number, number], sampling: Sampling): Tensor {
    const { tower, config } = this.model;
    const { seed = 0, temperature = config.tower.temperature, topK = config.tower.topK } = sampling;
    const logits = tower.head.forward(slice(this.pass(), 1, -1), band);
    const counter = slice(this.positions, 0, this.passed, this.passed + 1);
    const options = { seed, temperature, counter, topK: topK || undefined, firstToken: band[0] };
    return reshape(sample(logits, options), [1]);
  }

  /** All of the frame's tokens, once the caches hold the last of them too. */
  finish(): Tensor {
    this.pass();
    return concat(this.tokens, 0);
  }

  private pass(): Tensor {
    const tokens = reshape(concat(this.waiting, 0), [1, -1]);
    const positions = slice(this.positions, 0, this.passed, (this.passed += tokens.size));
    this.waiting = [];
    return this.model.tower.forward(tokens, positions, this.hearing, this.caches);
  }
}
