// SentencePiece's unigram models, on Hugging Face's tokenizers, from either file that they come in.
import { PbfReader } from 'pbf';
import * as z from 'zod/mini';
import type { ModelFiles } from '../files/model-files.js';
import { readJson, readWith } from './read.js';
import { PAD } from './streams.js';

export interface Tokenizer {
  readonly size: number;
  /** With no token for the start or the end. */
  encode(text: string): number[];
  /** For one stream of tokens: what each adds to the text. A character may take several. */
  decoder(): (token: number) => string;
}

interface Vocabulary {
  pieces: [text: string, score: number][];
  /** Whether text is first brought to Unicode's NFKC form. */
  folds: boolean;
  /** Whether a space goes before the text. */
  prefixes: boolean;
  /** Whether runs of spaces become one, and those at the ends go. */
  trims: boolean;
}

/** The library's own declarations do not resolve under Node's rules for modules. */
interface Library {
  Unigram: new (config: object, end: string) => { tokenize(text: string): string[] };
  PrecompiledNormalizer: new (config: object) => { normalize(text: string): string };
}

const SPACE = '▁';
const UNKNOWN = 0;
const MAX_PIECES = 2 ** 20;

export async function loadTokenizer(files: ModelFiles, name: string): Promise<Tokenizer> {
  const isConverted = !(await files.has(name)) && (await files.has('tokenizer.json'));
  return tokenizerOf(
    await (isConverted ? readConverted(files) : readWith(files, name, parseModel)),
  );
}

/** The fields are numbered as in `sentencepiece_model.proto`. */
function parseModel(bytes: Uint8Array): Vocabulary {
  const vocabulary: Vocabulary = { pieces: [], folds: false, prefixes: true, trims: true };
  const reader = new PbfReader(bytes);
  const message = (read: (field: number) => void): void => reader.readMessage(read, undefined);
  let isUnigram = true;

  function readPiece(): void {
    const piece: [string, number] = ['', 0];
    message((field) => {
      if (field === 1) piece[0] = reader.readString();
      if (field === 2) piece[1] = reader.readFloat();
    });
    if (vocabulary.pieces.push(piece) > MAX_PIECES) throw new Error('Too many pieces.');
  }
  function readTrainer(field: number): void {
    if (field === 3) isUnigram = reader.readVarint() === 1;
  }
  function readNormaliser(field: number): void {
    if (field === 2) vocabulary.folds = reader.readBytes().length > 0;
    if (field === 3) vocabulary.prefixes = reader.readBoolean();
    if (field === 4) vocabulary.trims = reader.readBoolean();
  }

  const refusal =
    "This is not a whole SentencePiece unigram model; download the model's own again.";
  try {
    reader.readFields((field) => {
      if (field === 1) readPiece();
      if (field === 2) message(readTrainer);
      if (field === 3) message(readNormaliser);
    }, undefined);
  } catch (cause) {
    throw new Error(refusal, { cause });
  }
  if (isUnigram && reader.pos === bytes.length && vocabulary.pieces.length > PAD) return vocabulary;
  throw new Error(refusal);
}

/** What `transformers` makes of Moshi's model. */
async function readConverted(files: ModelFiles): Promise<Vocabulary> {
  const vocab = z.array(z.tuple([z.string(), z.number()]));
  const { model, normalizer } = await readJson(
    files,
    'tokenizer.json',
    z.object({
      model: z.object({ type: z.literal('Unigram'), vocab }),
      normalizer: z.nullish(z.object({ normalizers: z.array(z.object({ type: z.string() })) })),
    }),
  );
  const folds = normalizer?.normalizers.some(({ type }) => type === 'Precompiled') ?? false;
  return { pieces: model.vocab, folds, prefixes: true, trims: false };
}

async function tokenizerOf({ pieces, folds, prefixes, trims }: Vocabulary): Promise<Tokenizer> {
  // Imported here, since it does not let bundlers drop it from a page that has no use for it.
  const library: unknown = await import('@huggingface/tokenizers');
  const { PrecompiledNormalizer, Unigram } = library as Library;
  const byteOf = pieces.map(([text]) => parseInt(/^<0x(..)>$/.exec(text)?.[1] ?? '', 16));
  // Text that spells a control token or a byte's name is only text.
  const vocab = pieces.map(([text, score], id) => [
    id > PAD && isNaN(byteOf[id]) ? text : '',
    score,
  ]);
  const ids = new Map(vocab.map(([text], id) => [text, id]));
  const unigram = new Unigram({ vocab, unk_id: UNKNOWN }, '');
  const folding = new PrecompiledNormalizer({});
  const utf8 = new TextEncoder();
  const spell = (text: string): number[] =>
    Array.from(utf8.encode(text), (byte) => Math.max(UNKNOWN, byteOf.indexOf(byte)));

  return {
    size: pieces.length,
    encode(text) {
      if (folds) text = folding.normalize(text);
      if (trims) text = text.split(' ').filter(Boolean).join(' ');
      if (prefixes && text) text = ` ${text}`;
      const found = unigram.tokenize(text.replaceAll(' ', SPACE));
      return found.flatMap((piece) => ids.get(piece) ?? spell(piece));
    },
    decoder() {
      const decoder = new TextDecoder();
      return (token) => {
        if (token <= PAD) return '';
        const bytes = isNaN(byteOf[token])
          ? utf8.encode(pieces[token][0].replaceAll(SPACE, ' '))
          : Uint8Array.of(byteOf[token]);
        return decoder.decode(bytes, { stream: true });
      };
    },
  };
}
