import { expectRoom, KvCache, type Device, type Precision } from '@dyad/core-tensor';
import type { ModelFiles } from '../files/model-files.js';
import { Mimi } from '../mimi/mimi.js';
import { Checkpoint } from './checkpoint.js';
import { readSettings, type PersonaPlexConfig } from './config.js';
import type { SavedVoice } from './options.js';
import { readWith } from './read.js';
import { CODEBOOKS } from './streams.js';
import { loadTokenizer, type Tokenizer } from './tokenizer.js';
import { cacheOptions } from './transformers.js';
import { readVoices } from './voice-files.js';
import { checkParts, loadWeights, weightBytes, type WeightOptions } from './weights.js';

export interface PersonaPlexOptions extends Omit<WeightOptions, 'precision'> {
  /** How the weights are stored: `q8` by default. The attention cache has 16 bits, but 32 with `f32`. */
  precision?: Precision;
}

/** PersonaPlex or Moshi, with its Mimi and its tokenizer. `listeningTower` and `speakingTower` run it. */
export class PersonaPlex {
  private constructor(
    readonly device: Device,
    readonly config: PersonaPlexConfig,
    readonly precision: Precision,
    readonly mimi: Mimi,
    readonly tokenizer: Tokenizer,
    /** Those of `voices.tgz`, by name. */
    readonly voices: ReadonlyMap<string, SavedVoice>,
    /** @internal */
    readonly weights: Awaited<ReturnType<typeof loadWeights>>,
  ) {}

  /** From the files as they are published. What will not fit is refused before any weight is read. */
  static async load(
    device: Device,
    files: ModelFiles,
    { precision = 'q8', onProgress, signal }: PersonaPlexOptions = {},
  ): Promise<PersonaPlex> {
    const settings = await readSettings(files);
    const checkpoint = await Checkpoint.open(files, settings);
    const { config } = checkpoint;
    checkParts(checkpoint);
    const sizes = {
      weights: weightBytes(checkpoint, precision),
      'attention cache': config.temporal.layers * KvCache.bytes(cacheOptions(config, precision)),
    };
    const what = `The model of ${files.origin} at ${precision}`;
    const remedy = `${precision === 'q4' ? '' : 'use the precision q4, or '}run it on a GPU with more memory`;
    await expectRoom(device, what, sizes, remedy);

    const tokenizer = await loadTokenizer(files, settings.tokenizerFile);
    if (tokenizer.size !== config.textTokens)
      throw checkpoint.refusal(
        `has ${config.textTokens} text tokens, and its tokenizer ${tokenizer.size}`,
      );
    const hasVoices = await files.has('voices.tgz');
    const voices = hasVoices ? await readWith(files, 'voices.tgz', readVoices) : new Map();

    const forMimi = { codebooks: CODEBOOKS, signal };
    // By name, so that if its file is missing the language model is not taken for it.
    const mimi = settings.mimi
      ? await Mimi.load(device, await checkpoint.mimiFiles(settings.mimi), forMimi)
      : await Mimi.load(device, files, { ...forMimi, file: settings.mimiFile });
    try {
      if (mimi.config.codebookSize !== config.codebookSize)
        throw checkpoint.refusal(
          `has ${config.codebookSize} codes, and its Mimi ${mimi.config.codebookSize}`,
        );
      // Again, now that Mimi has taken its share.
      await expectRoom(device, what, sizes, remedy);
      const weights = await loadWeights(device, checkpoint, { precision, onProgress, signal });
      return new PersonaPlex(device, config, precision, mimi, tokenizer, voices, weights);
    } catch (error) {
      mimi.dispose();
      throw error;
    }
  }

  /** Only PersonaPlex was trained to predict A as well, and to follow a prompt. */
  get name(): 'personaplex' | 'moshi' {
    return this.config.depthSteps > CODEBOOKS ? 'personaplex' : 'moshi';
  }

  /** Frees the weights. Streams are disposed on their own. */
  dispose(): void {
    this.weights.dispose();
    this.mimi.dispose();
  }
}
