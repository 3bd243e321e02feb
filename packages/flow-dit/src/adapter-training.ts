import {
  cropDrawer,
  Initializer,
  train,
  type Device,
  type Random,
  type Tensor,
} from '@dyad/core-tensor';
import { parseConfig } from '@dyad/rvq-vae';
import type { SpeechTower } from '@dyad/speech';
import { codesOf } from './adapter-codes.js';
import {
  Adapter,
  adapterSchema,
  codebooksOf,
  statesAtRate,
  type AdapterConfig,
  type Codes,
} from './adapter.js';
import type { Performer } from './examples.js';
import { trackOf, type Track } from './tracks.js';
import type { FlowTrainingOptions } from './train.js';

/** One person's side of a conversation: a row of states for each code. */
export interface AdapterExample {
  states: Track;
  codes: Codes;
}

/** Both people's examples: A's, then B's. */
export async function prepareAdapterExamples(
  people: Record<'a' | 'b', Performer>,
  config: AdapterConfig,
  tower?: SpeechTower,
): Promise<AdapterExample[]> {
  const voices = { a: people.a.audio, b: people.b.audio };
  const examples = [];
  for (const who of ['a', 'b'] as const) {
    const rows: Float32Array[] = [];
    for await (const row of statesAtRate(config, voices, who, tower, people[who])) rows.push(row);
    const states = trackOf(rows.length, config.speechWidth, (code, column) => rows[code][column]);
    examples.push({ states, codes: codesOf(people[who], config, rows.length) });
  }
  return examples;
}

/** The speech tower stays as it is. `batch` counts codes. */
export async function trainAdapter(
  device: Device,
  settings: AdapterConfig,
  corpus: Record<'training' | 'heldOut', readonly AdapterExample[]>,
  options: FlowTrainingOptions,
): Promise<Adapter> {
  const config = parseConfig(adapterSchema, settings);
  const names = codebooksOf(config).map(([name]) => name);
  const unlabelled = names.find(
    (name) => !corpus.training.some(({ codes }) => codes[name]?.some((code) => code >= 0)),
  );
  if (unlabelled)
    throw new Error(
      `No training example gives ${unlabelled}; add it to the corpus, or leave it out.`,
    );

  const lossOn = (examples: readonly AdapterExample[]): ((random: Random) => Tensor) => {
    const drawPlace = cropDrawer(
      examples.map(({ states }) => states.frames),
      1,
    );
    return (random) => {
      const places = Array.from({ length: options.batch }, () => drawPlace(random));
      const states = trackOf(places.length, config.speechWidth, (row, column) => {
        const { index, start } = places[row];
        return examples[index].states.values[start * config.speechWidth + column];
      });
      const codes = names.map(
        (name) =>
          [
            name,
            Int32Array.from(
              places,
              ({ index, start }) => examples[index].codes[name]?.[start] ?? -1,
            ),
          ] as const,
      );
      return adapter.loss(states, Object.fromEntries(codes));
    };
  };
  const [loss, heldOutLoss] = [corpus.training, corpus.heldOut].map(lossOn);
  const adapter = new Adapter(new Initializer(device, options.seed), config, options.data);
  try {
    adapter.normaliser.fit(corpus.training.map(({ states }) => states));
    const parameters = adapter.parameters();
    await train(
      { kind: 'adapter', config, model: adapter, parameters, weightDecay: 0.1, loss, heldOutLoss },
      options,
    );
    return adapter;
  } catch (error) {
    adapter.dispose();
    throw error;
  }
}
