// The towers that have weights: where those are published, and how they are loaded.
import type { Device, Precision } from '@dyad/core-tensor';
import {
  listeningTower,
  Mimi,
  mimiTower,
  PersonaPlex,
  type ListeningTower,
  type ModelFiles,
  type SpeechTower,
} from '@dyad/speech';
import { describeError } from '../errors.js';
import { startBar, type Bar } from '../progress.js';

export interface TowerKind {
  hub: string;
  precision: Precision;
  /** What it is told of B, besides the sound. */
  isTold: ('words' | 'voice')[];
  load(device: Device, files: ModelFiles, precision: Precision): Promise<SpeechTower>;
}

const languageModel: Pick<TowerKind, 'precision' | 'load'> = {
  precision: 'q8',
  async load(device, files, precision) {
    // It starts with the first tensor, after any download and its bar.
    let bar: Bar | undefined;
    const onProgress = ({ loaded, total }: { loaded: number; total: number }): void =>
      (bar ??= startBar('Loading', total)).update(loaded);
    const loading = PersonaPlex.load(device, files, { precision, onProgress });
    return listeningTower(await loading.finally(() => bar?.stop()));
  },
};

export const TOWER_KINDS = new Map<string, TowerKind>(
  Object.entries({
    mimi: {
      hub: 'kyutai/mimi',
      precision: 'f32',
      isTold: [],
      load: async (device, files, precision) =>
        mimiTower(await Mimi.load(device, files, { precision, decoder: false })),
    },
    personaplex: { hub: 'nvidia/personaplex-7b-v1', isTold: ['words', 'voice'], ...languageModel },
    moshi: { hub: 'kyutai/moshiko-pytorch-bf16', isTold: ['words'], ...languageModel },
  } satisfies Record<string, TowerKind>),
);

/** The tower or its device failed, which is no fault of the recording that it was hearing. */
export class TowerFailure extends Error {}

/** The same tower, whose errors are `TowerFailure`s. */
export function blamed(tower: SpeechTower | ListeningTower): SpeechTower {
  const fail = (cause: unknown): never => {
    throw new TowerFailure(describeError(cause), { cause });
  };
  const attempt = <Result>(work: () => Result): Result => {
    try {
      return work();
    } catch (error) {
      return fail(error);
    }
  };
  const { name, layers, width } = tower;
  return {
    name,
    layers,
    width,
    open(options) {
      const stream = attempt(() => tower.open(options));
      return {
        step: (a, b) => Promise.resolve(attempt(() => stream.step(a, b))).catch(fail),
        dispose: () => stream.dispose?.(),
      };
    },
    ...('extract' in tower && {
      async *extract(...args: Parameters<typeof tower.extract>) {
        try {
          yield* tower.extract(...args);
        } catch (error) {
          fail(error);
        }
      },
    }),
  };
}
