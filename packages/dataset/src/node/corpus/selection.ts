import type { CorpusFilters, PairMetadata } from './types.js';

type Key = keyof PairMetadata;

/** Each filter's name in messages, and where a corpus says it. */
const FILTERS: Record<Key, [name: string, source: string]> = {
  split: ['split', "Seamless's folders or filelist.csv, or BEAT2's train_test_split.csv"],
  label: ['label', "Seamless's folders or filelist.csv"],
  vendor: ['vendor', "Seamless's names"],
  relationship: ['relationship', "Seamless's relationships.csv"],
  relationshipDetail: ['relationship detail', "Seamless's relationships.csv"],
  interactionType: ['interaction type', "Seamless's interactions.csv"],
};
const SPLITS = new Map(
  Object.entries({ trn: 'train', val: 'dev', validation: 'dev', tst: 'test' }),
);

/** A value as metadata holds it: `Val` is `dev`, and `Grounded gesture` is `grounded_gesture`. */
export function plainValue(value: string): string {
  const plain = value.toLowerCase().replace(/[\s-]+/g, '_');
  return SPLITS.get(plain) ?? plain;
}

/** Applies filters, and remembers what it saw, to say why nothing passed. */
export class Selection {
  private readonly filters: { key: Key; wanted: string[]; seen: Set<string> }[];
  private hasKept = false;

  constructor(filters: CorpusFilters) {
    this.filters = (Object.keys(FILTERS) as Key[])
      .map((key) => ({
        key,
        wanted: [filters[key] ?? []].flat().map(plainValue),
        seen: new Set<string>(),
      }))
      .filter(({ wanted }) => wanted.length > 0);
  }

  keeps(metadata: PairMetadata): boolean {
    const isKept = this.mayKeep(metadata) && this.filters.every(({ key }) => metadata[key]);
    this.hasKept ||= isKept;
    return isKept;
  }

  /** Whether what is known so far allows it, so that an archive is worth opening. */
  mayKeep(metadata: PairMetadata): boolean {
    const misses = this.filters.filter(({ key, wanted, seen }) => {
      const value = metadata[key];
      if (value) seen.add(value);
      return value && !wanted.includes(plainValue(value));
    });
    return misses.length === 0;
  }

  /** Whether there are filters, and nothing has passed them. */
  get isUnmet(): boolean {
    return !this.hasKept && this.filters.length > 0;
  }

  expectSome(): void {
    if (!this.isUnmet) return;
    const passesNone = ({ wanted, seen }: (typeof this.filters)[number]): boolean =>
      ![...seen].some((value) => wanted.includes(plainValue(value)));
    const unmet = this.filters.find(passesNone);
    if (!unmet) throw new Error('No pair passes all the filters at once; give fewer.');
    const [name, source] = FILTERS[unmet.key];
    throw new Error(
      unmet.seen.size > 0
        ? `No pair has the ${name} ${unmet.wanted.join(' or ')}; choose from ${[...unmet.seen].sort().join(', ')}.`
        : `Nothing here gives a pair's ${name}, which comes from ${source}; add that, or drop the filter.`,
    );
  }
}
