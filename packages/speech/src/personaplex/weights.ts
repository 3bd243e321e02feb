// The language model's weights: what they are, what they take, and their way onto a device.
import { loadMatrix, packedBytes, type Device, type PackedMatrix } from '@dyad/core-tensor';
import type { Precision, Tensor } from '@dyad/core-tensor';
import { MIMI_PREFIX, type Checkpoint } from './checkpoint.js';
import type { PersonaPlexConfig, TransformerConfig } from './config.js';
import type { Block, Naming, Slab } from './names.js';
import { CODEBOOKS, STREAMS } from './streams.js';

export interface Weights<Matrix = PackedMatrix, Vector = Tensor> {
  /** One for each stream. */
  tables: Matrix[];
  blocks: Block<Matrix, Vector>[];
  norm: Vector;
  textHead: Matrix;
  /** One for each of B's codebooks. */
  depth: { table: Matrix; input: Matrix; blocks: Block<Matrix, Vector>[]; head: Matrix }[];
}

/** A matrix, or with one length a norm's gains. */
interface Part {
  slab: Slab;
  shape: number[];
}

export interface WeightOptions {
  precision: Precision;
  /** Weights that are on the device, of all that will be. */
  onProgress?: (progress: { loaded: number; total: number }) => void;
  signal?: AbortSignal;
}

const times = <Item>(length: number, make: (index: number) => Item): Item[] =>
  Array.from({ length }, (_, index) => make(index));

/** Builds the model out of what `matrix` and `vector` make of each part, always in one order. */
function assemble<Matrix, Vector>(
  naming: Naming,
  { temporal, depth, textTokens, codebookSize }: PersonaPlexConfig,
  matrix: (slab: Slab, ...shape: number[]) => Matrix,
  vector: (slab: Slab, length: number) => Vector,
): Weights<Matrix, Vector> {
  const block = (names: Block<Slab, Slab>, { width, hidden }: TransformerConfig) => ({
    attentionNorm: vector(names.attentionNorm, width),
    query: matrix(names.query, width, width),
    key: matrix(names.key, width, width),
    value: matrix(names.value, width, width),
    output: matrix(names.output, width, width),
    feedForwardNorm: vector(names.feedForwardNorm, width),
    gate: matrix(names.gate, hidden, width),
    up: matrix(names.up, hidden, width),
    down: matrix(names.down, width, hidden),
  });
  const entries = (stream: number): number => 1 + (stream ? codebookSize : textTokens);
  return {
    tables: times(STREAMS, (i) => matrix(naming.table(i), entries(i), temporal.width)),
    blocks: times(temporal.layers, (layer) => block(naming.block(layer), temporal)),
    norm: vector(naming.norm, temporal.width),
    textHead: matrix(naming.textHead, textTokens, temporal.width),
    depth: times(CODEBOOKS, (step) => ({
      table: matrix(naming.depthTable(step), entries(step), depth.width),
      input: matrix(naming.depthInput(step), depth.width, temporal.width),
      blocks: times(depth.layers, (layer) => block(naming.depthBlock(layer, step), depth)),
      head: matrix(naming.depthHead(step), codebookSize, depth.width),
    })),
  };
}

function listParts(naming: Naming, config: PersonaPlexConfig): Part[] {
  const parts: Part[] = [];
  const note = (slab: Slab, ...shape: number[]): unknown => parts.push({ slab, shape });
  assemble(naming, config, note, note);
  return parts;
}

const total = (numbers: number[]): number => numbers.reduce((sum, number) => sum + number, 0);

export function weightBytes({ naming, config }: Checkpoint, precision: Precision): number {
  const shapes = listParts(naming, config).map(({ shape }) => shape);
  return total(shapes.map((shape) => packedBytes(shape, shape.length > 1 ? precision : 'f32')));
}

/** Refuses a tensor of the wrong shape, and one of a kind that this model would leave out. */
export function checkParts(checkpoint: Checkpoint): void {
  const parts = listParts(checkpoint.naming, checkpoint.config);
  for (const { slab, shape } of parts) {
    const found = checkpoint.locate(slab).shape;
    if (`${found}` !== `${shape.length > 1 ? shape : [1, ...shape]}`)
      throw checkpoint.refusal(`has a "${slab[0]}" whose shape does not suit the others`);
  }
  const kindOf = (tensor: string): string => tensor.replace(/\.\d+\./g, '..');
  const known = new Set(parts.map(({ slab }) => kindOf(slab[0])));
  for (const tensor of checkpoint.homes.keys()) {
    if (!known.has(kindOf(tensor)) && !tensor.startsWith(MIMI_PREFIX))
      throw checkpoint.refusal(`has the unknown tensor ${JSON.stringify(tensor)}`);
  }
}

/** Streams the weights, a piece of a tensor at a time. If it fails, nothing stays allocated. */
export async function loadWeights(
  device: Device,
  checkpoint: Checkpoint,
  { precision, onProgress, signal }: WeightOptions,
): Promise<Weights & { dispose(): void }> {
  const { naming, config } = checkpoint;
  const parts = listParts(naming, config);
  const progress = {
    loaded: 0,
    total: total(parts.map(({ shape }) => shape[0] * (shape[1] ?? 0))),
  };
  const report = (values: number): void => {
    progress.loaded += values;
    onProgress?.({ ...progress });
  };

  const [matrices, vectors]: [PackedMatrix[], Tensor[]] = [[], []];
  const dispose = (): void => [...matrices, ...vectors].forEach((held) => held.dispose());
  try {
    for (const { slab, shape } of parts) {
      const { file, rows } = checkpoint.locate(slab);
      if (shape.length === 1) {
        vectors.push(device.tensor((await file.read(slab[0])).data, shape, 'float32').keep());
      } else {
        const options = { precision, rows, signal, onProgress: report };
        matrices.push(await loadMatrix(device, file, slab[0], options));
      }
    }
  } catch (error) {
    dispose();
    throw error;
  }
  const inTurn =
    <Item>(items: Item[], next = 0): (() => Item) =>
    () =>
      items[next++];
  return { ...assemble(naming, config, inTurn(matrices), inTurn(vectors)), dispose };
}
