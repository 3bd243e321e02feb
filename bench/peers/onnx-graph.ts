// Writes an ONNX model, with ONNX Runtime's own fused operators wherever it has one.
import { Float16Array } from '@petamoriken/float16';
import onnxProto from 'onnx-proto';
import { EPSILON, Ops, Q4_BLOCK, type Cache, type Place, type Rotation } from './ops.js';
import type { Data } from './workload.js';

const { onnx } = onnxProto;
type Proto = InstanceType<typeof onnx.GraphProto>;

export type ElementType = 'float32' | 'float16' | 'int32' | 'int64' | 'uint8';

const TYPE_CODES = { float32: 1, uint8: 2, int32: 6, int64: 7, float16: 10 };
const CONTRIB = 'com.microsoft';

export interface Edge {
  name: string;
  shape: number[];
  type: ElementType;
  /** What it holds, if that came from the host. */
  data?: Data;
  /** The edge whose memory it can share. */
  overwrites?: Edge;
}

/** Integers, lists of them, and floats in an object. */
type Attributes = Record<string, number | number[] | { float: number }>;

const halves = new WeakMap<Data['values'], Uint8Array>();

/** The bytes of an edge's data, in its type. */
export function bytesOf({ values }: Data, type: ElementType): Uint8Array {
  if (type !== 'float16')
    return new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
  const bytes = halves.get(values) ?? new Uint8Array(new Float16Array(values).buffer);
  halves.set(values, bytes);
  return bytes;
}

export function edgeOf(name: string, data: Data, floats: ElementType): Edge {
  const { shape, values } = data;
  if (values instanceof Uint32Array)
    return { name, data, type: 'uint8', shape: shape.with(-1, 4 * shape[shape.length - 1]) };
  return { name, data, shape, type: values instanceof Int32Array ? 'int32' : floats };
}

function broadcast(a: number[], b: number[]): number[] {
  const [long, short] = a.length >= b.length ? [a, b] : [b, a];
  return long.map((length, i) => Math.max(length, short[i - long.length + short.length] ?? 1));
}

function encodeAttribute([name, value]: [string, Attributes[string]]) {
  const { INT, INTS, FLOAT } = onnx.AttributeProto.AttributeType;
  if (typeof value === 'number') return { name, type: INT, i: value };
  return 'float' in value
    ? { name, type: FLOAT, f: value.float }
    : { name, type: INTS, ints: value };
}

function describe({ name, shape, type }: Edge) {
  const dim = shape.map((dimValue) => ({ dimValue }));
  return { name, type: { tensorType: { elemType: TYPE_CODES[type], shape: { dim } } } };
}

export class OnnxGraph extends Ops<Edge> {
  /** What the caller must feed: the edges that were read and that the model does not hold. */
  readonly inputs = new Set<Edge>();
  /** Caches after their update, which a caller may want to keep in place. */
  readonly updates: Edge[] = [];
  /** The model's large constants, for a session's `externalData`. */
  readonly files: { path: string; data: Uint8Array }[] = [];
  private readonly nodes: Proto['node'] = [];
  private readonly constants: Proto['initializer'] = [];
  private readonly known = new Set<Edge>();

  /** With `embeds`, all data is held by the model, and otherwise it is fed. */
  constructor(private readonly embeds: boolean) {
    super();
  }

  encode(outputs: Edge[]): Uint8Array {
    const graph = {
      name: 'row',
      node: this.nodes,
      initializer: this.constants,
      input: [...this.inputs].map(describe),
      output: outputs.map(describe),
    };
    const opsetImport = [{ version: 21 }, { domain: CONTRIB, version: 1 }];
    return onnx.ModelProto.encode({ irVersion: 10, opsetImport, graph }).finish();
  }

  add = (a: Edge, b: Edge | number): Edge => this.binary('Add', a, b);
  mul = (a: Edge, b: Edge | number): Edge => this.binary('Mul', a, b);
  sigmoid = (x: Edge): Edge => this.node('Sigmoid', [x], x.shape);
  softmax = (x: Edge): Edge => this.node('Softmax', [x], x.shape, { axis: -1 });
  reshape = (x: Edge, shape: number[]): Edge =>
    this.node('Reshape', [x, this.integers(shape)], shape);
  take = (table: Edge, ids: Edge): Edge =>
    this.node('Gather', [table, ids], [...ids.shape, ...table.shape.slice(1)]);

  argmax(x: Edge): Edge {
    const shape = x.shape.slice(0, -1);
    const index = this.node('ArgMax', [x], shape, { axis: -1, keepdims: 0 });
    return Object.assign(this.node('Cast', [index], shape, { to: TYPE_CODES.int32 }), {
      type: 'int32',
    });
  }

  matmul(a: Edge, b: Edge, transposeB = false): Edge {
    const shape = a.shape.with(-1, b.shape[b.shape.length - (transposeB ? 2 : 1)]);
    if (!transposeB) return this.node('MatMul', [a, b], shape);
    // The optimiser folds this into the product where it can.
    if (b.shape.length > 2) return this.matmul(a, this.transpose(b, [0, 1, 3, 2]));
    if (a.shape.length === 2) return this.node('Gemm', [a, b], shape, { transB: 1 });
    const rows = a.shape.slice(0, -1).reduce((x, y) => x * y);
    return this.reshape(this.matmul(this.reshape(a, [rows, b.shape[1]]), b, true), shape);
  }

  conv1d(x: Edge, filter: Edge, bias: Edge, dilation: number, left: number): Edge {
    // As constants, they are rearranged once and not at every run.
    for (const edge of [filter, bias]) this.embed(edge);
    const attributes = { dilations: [dilation], pads: [left, 0] };
    return this.node('Conv', [x, filter, bias], x.shape.with(1, filter.shape[0]), attributes);
  }

  transpose(x: Edge, perm: number[]): Edge {
    const shape = perm.map((axis) => x.shape[axis]);
    return this.node('Transpose', [x], shape, { perm });
  }

  slice(x: Edge, axis: number, start: number, end: number): Edge {
    const bounds = [start, end, axis].map((value) => this.integers([value]));
    return this.node('Slice', [x, ...bounds], x.shape.with(axis, end - start));
  }

  concat(parts: Edge[], axis: number): Edge {
    const length = parts.reduce((sum, { shape }) => sum + shape[axis], 0);
    return this.node('Concat', parts, parts[0].shape.with(axis, length), { axis });
  }

  rmsNorm(x: Edge, gain: Edge): Edge {
    const attributes = { axis: -1, epsilon: { float: EPSILON } };
    return this.node('SimplifiedLayerNormalization', [x, gain], x.shape, attributes);
  }

  layerNorm(x: Edge, gain: Edge, bias: Edge): Edge {
    return this.node('LayerNormalization', [x, gain, bias], x.shape, {
      epsilon: { float: EPSILON },
    });
  }

  rope(x: Edge, { cos, sin }: Rotation<Edge>): Edge {
    const inputs = [x, this.integers([0]), cos, sin];
    return this.node(`${CONTRIB}:RotaryEmbedding`, inputs, x.shape, { interleaved: 1 });
  }

  decode(
    qkv: Edge,
    cache: Cache<Edge>,
    { last, length, table }: Place<Edge>,
  ): Cache<Edge> & { output: Edge } {
    const [, heads, , size] = cache.keys.shape;
    const past = [cache.keys, cache.values];
    const [output, keys, values] = this.nodeWithOutputs(
      `${CONTRIB}:GroupQueryAttention`,
      [qkv, undefined, undefined, ...past, last, length, ...(table ? [table.cos, table.sin] : [])],
      [qkv.shape.with(2, heads * size), ...past.map(({ shape }) => shape)],
      { num_heads: heads, kv_num_heads: heads, do_rotary: Number(!!table), rotary_interleaved: 1 },
    );
    [keys.overwrites, values.overwrites] = past;
    this.updates.push(keys, values);
    return { output, keys, values };
  }

  attention(q: Edge, k: Edge, v: Edge, heads: number, causal: boolean): Edge {
    const attributes = { num_heads: heads, unidirectional: Number(causal) };
    return this.node(`${CONTRIB}:MultiHeadAttention`, [q, k, v], q.shape, attributes);
  }

  override attend(q: Edge, keys: Edge, values: Edge, bias?: Edge): Edge {
    if (bias) return super.attend(q, keys, values, bias);
    return this.attention(q, keys, values, keys.shape[1], false);
  }

  fourBitProduct(x: Edge, levels: Edge, steps: Edge): Edge {
    for (const edge of [levels, steps]) this.embed(edge);
    const [outputs, inputs] = [steps.shape[0], x.shape[1]];
    const attributes = { K: inputs, N: outputs, bits: 4, block_size: Q4_BLOCK };
    return this.node(`${CONTRIB}:MatMulNBits`, [x, levels, steps], [1, outputs], attributes);
  }

  override addAndNorm(x: Edge, branch: Edge, gain: Edge): [Edge, Edge] {
    const [normed, , , sum] = this.nodeWithOutputs(
      `${CONTRIB}:SkipSimplifiedLayerNormalization`,
      [x, branch, gain],
      [x.shape, undefined, undefined, x.shape],
      { epsilon: { float: EPSILON } },
    );
    return [sum, normed];
  }

  override silu(x: Edge): Edge {
    return this.node(`${CONTRIB}:QuickGelu`, [x], x.shape, { alpha: { float: 1 } });
  }

  private binary(operator: string, a: Edge, b: Edge | number): Edge {
    if (typeof b !== 'number') return this.node(operator, [a, b], broadcast(a.shape, b.shape));
    const values = a.type === 'int32' ? Int32Array.of(b) : Float32Array.of(b);
    const scalar = this.constant([], a.type, bytesOf({ shape: [], values }, a.type));
    return this.binary(operator, a, scalar);
  }

  private integers(values: number[]): Edge {
    const { buffer } = BigInt64Array.from(values, BigInt);
    return this.constant([values.length], 'int64', new Uint8Array(buffer));
  }

  private constant(shape: number[], type: ElementType, rawData: Uint8Array): Edge {
    const edge = { name: `constant${this.constants.length}`, shape, type };
    this.constants.push({ name: edge.name, dims: shape, dataType: TYPE_CODES[type], rawData });
    this.known.add(edge);
    return edge;
  }

  private embed(edge: Edge): void {
    const { name, shape, type, data } = edge;
    if (!data || this.known.has(edge)) return;
    const bytes = bytesOf(data, type);
    const isLarge = bytes.length > 1024;
    if (isLarge) this.files.push({ path: name, data: bytes });
    const place = isLarge
      ? { dataLocation: 1, externalData: [{ key: 'location', value: name }] }
      : { rawData: bytes };
    this.constants.push({ name, dims: shape, dataType: TYPE_CODES[type], ...place });
    this.known.add(edge);
  }

  private node(operator: string, inputs: Edge[], shape: number[], attributes?: Attributes): Edge {
    return this.nodeWithOutputs(operator, inputs, [shape], attributes)[0];
  }

  /** `operator` may start with a domain and a colon. Absent inputs and outputs are undefined. */
  private nodeWithOutputs(
    operator: string,
    inputs: (Edge | undefined)[],
    shapes: (number[] | undefined)[],
    attributes: Attributes = {},
  ): Edge[] {
    const present = inputs.filter((edge) => edge !== undefined);
    for (const edge of present) {
      if (this.embeds) this.embed(edge);
      if (!this.known.has(edge)) this.inputs.add(edge);
    }
    const outputs = shapes.map((shape, i) => ({
      name: shape ? `node${this.nodes.length}.${i}` : '',
      shape: shape ?? [],
      type: present[0].type,
    }));
    for (const edge of outputs) this.known.add(edge);
    const [opType, domain] = operator.split(':').reverse();
    this.nodes.push({
      opType,
      domain,
      input: inputs.map((edge) => edge?.name ?? ''),
      output: outputs.map(({ name }) => name),
      attribute: Object.entries(attributes).map(encodeAttribute),
    });
    return outputs;
  }
}
