// Speech as one person's conditions. A tower takes the partner as A and the agent as B, so each
// person who is generated hears the conversation through a stream of their own.
import {
  countSamples,
  expectListener,
  FRAME_RATE,
  FRAME_SAMPLES,
  listenTo,
  prosody,
  type ChunkedVoices,
  type Speaker,
  type SpeechFrame,
  type SpeechStream,
  type SpeechTower,
  type Voices,
} from '@dyad/speech';
import type { Condition, FlowConfig } from './config.js';
import { trackOf, type Span, type Track } from './tracks.js';

/** For each speech condition, whether it leaves the partner out. */
const MONADIC: Record<string, boolean | undefined> = {
  speech: false,
  speechTokens: false,
  ownSpeech: true,
  ownSpeechTokens: true,
};

const isSpeech = (name: string): boolean => Object.hasOwn(MONADIC, name);

export const secondsOf = (voices: Voices | ChunkedVoices): number =>
  countSamples(voices) / (FRAME_SAMPLES * FRAME_RATE);

/** The speech tower to use, checked against the one that the model was trained with. */
export function towerFor(
  { speechTower }: { speechTower: string },
  given?: SpeechTower,
): SpeechTower {
  const tower = given ?? prosody;
  if (tower.name === speechTower) return tower;
  throw new Error(
    `The model reads the "${speechTower}" speech tower, not "${tower.name}"; use a model and a tower that match.`,
  );
}

/** Whether a model has a condition that comes from a speech tower. */
export const hearsSpeech = ({ conditions }: Pick<FlowConfig, 'conditions'>): boolean =>
  Object.keys(conditions).some(isSpeech);

/** One person's speech conditions. Those that hear the same voices share a pass of the tower. */
export class Listener {
  /** For each model, by the condition's name. */
  readonly hearings: Map<string, Hearing>[];
  private readonly passes: { isMonadic: boolean; hearings: Hearing[]; stream?: SpeechStream }[];
  private readonly silence = new Float32Array(FRAME_SAMPLES);

  constructor(
    configs: readonly FlowConfig[],
    private readonly tower: SpeechTower = prosody,
    private readonly speaker: Speaker = {},
  ) {
    for (const config of configs.filter(hearsSpeech)) expectListener(towerFor(config, tower));
    this.hearings = configs.map(({ conditions }) => {
      const heard = Object.entries(conditions).filter(([name]) => isSpeech(name));
      return new Map(heard.map(([name, spec]) => [name, new Hearing(name, spec)]));
    });
    const all = this.hearings.flatMap((own) => [...own.values()]);
    this.passes = [false, true]
      .map((isMonadic) => ({
        isMonadic,
        hearings: all.filter(({ name }) => MONADIC[name] === isMonadic),
      }))
      .filter(({ hearings }) => hearings.length > 0);
  }

  /** The next 80 ms. The first opens streams, which `dispose` frees. */
  async hear(partner: Float32Array, own: Float32Array): Promise<void> {
    const { words, voice } = this.speaker;
    for (const pass of this.passes) {
      pass.stream ??= this.tower.open({ words, voice });
      const frame = await pass.stream.step(pass.isMonadic ? this.silence : partner, own);
      for (const hearing of pass.hearings) hearing.add(frame);
    }
  }

  /** A whole recording instead, which some towers are quicker at. */
  async hearAll(partner: Float32Array, own: Float32Array): Promise<void> {
    for (const { isMonadic, hearings } of this.passes) {
      const voices = { a: isMonadic ? new Float32Array(partner.length) : partner, b: own };
      for await (const frame of listenTo(this.tower, voices, this.speaker))
        for (const hearing of hearings) hearing.add(frame);
    }
  }

  dispose(): void {
    for (const { stream } of this.passes) stream?.dispose?.();
  }
}

/** One speech condition of one person: it keeps the steps that it has heard until told to forget. */
export class Hearing {
  private readonly rows: ArrayLike<number>[] = [];
  private forgotten = 0;

  constructor(
    readonly name: string,
    private readonly spec: Condition,
  ) {}

  /** How many steps of 80 ms `track` needs to have heard. */
  static stepsFor({ start, frames, fps }: Span): number {
    return Math.floor(stepAt(start + frames - 1, fps)) + 2;
  }

  add(frame: SpeechFrame): void {
    // A copy, as one layer's state may be a view of all the layers'.
    const row =
      this.spec.kind === 'tokens' ? this.tokens(frame, this.spec) : frame.states.at(-1)?.slice();
    if (row?.length !== this.spec.width) {
      throw new Error(
        `The condition "${this.name}" is ${this.spec.width} wide, and the speech tower gives it ${row?.length ?? 'nothing'}; use a model and a tower that match.`,
      );
    }
    this.rows.push(row);
  }

  /** Resamples to the model's rate: states by straight lines, tokens by the nearest. */
  track({ start, frames, fps }: Span): Track {
    const { rows, spec } = this;
    return trackOf(frames, spec.width, (frame, column) => {
      const step = Math.min(rows.length - 1, stepAt(start + frame, fps) - this.forgotten);
      if (spec.kind === 'tokens') return rows[Math.round(step)][column];
      const [before, after] = [rows[Math.floor(step)][column], rows[Math.ceil(step)][column]];
      return before + (after - before) * (step % 1);
    });
  }

  forgetBefore(frame: number, fps: number): void {
    const count = Math.floor(stepAt(frame, fps)) - this.forgotten;
    this.forgotten += this.rows.splice(0, count).length;
  }

  /** The first few codebooks of each speaker. A codebook has one band of the table, whoever speaks. */
  private tokens(
    { tokens }: SpeechFrame,
    spec: Condition & { kind: 'tokens' },
  ): number[] | undefined {
    if (!tokens) return undefined;
    const speakers = [tokens.subarray(0, tokens.length / 2), tokens.subarray(tokens.length / 2)];
    const heard = speakers.slice(MONADIC[this.name] ? 1 : 0);
    const codebooks = spec.width / heard.length;
    const size = spec.entries / codebooks;
    return heard.flatMap((codes) =>
      Array.from(codes.subarray(0, codebooks), (code, book) => {
        if (code >= 0 && code < size) return book * size + code;
        throw new Error(`The speech tower gave the token ${code}, and the model knows ${size}.`);
      }),
    );
  }
}

/** Where a frame lies among the steps, each of which stands at its middle. */
const stepAt = (frame: number, fps: number): number =>
  Math.max(0, (frame * FRAME_RATE) / fps - 0.5);
