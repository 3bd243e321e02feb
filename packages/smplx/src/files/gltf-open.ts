import {
  Accessor,
  type Document,
  GLB_BUFFER,
  type GLTF,
  type JSONDocument,
  Logger,
  WebIO,
} from '@gltf-transform/core';
import { FACE_ACCESSOR, VALID_ACCESSOR } from './glb-write.js';

/** Meshopt packs up to 1,024 bytes into one, and `MAX_FRAMES` of our joints take 0.9 GB. */
const MAX_EXPANSION = 1024;
const MAX_BYTES = 2 ** 31;

interface PackedView {
  buffer: number;
  byteOffset?: number;
  byteLength: number;
  byteStride: number;
  count: number;
  mode: string;
  filter?: string;
}

const createIO = (): WebIO => new WebIO().setLogger(new Logger(Logger.Verbosity.SILENT));

export function damaged(cause?: unknown): never {
  throw new Error(
    'This is not a self-contained .glb file, or it is damaged or cut short; export it again as binary glTF 2.0.',
    { cause },
  );
}

/** The JSON and the bytes of a binary glTF file, with nothing decoded. */
export async function splitGlb(bytes: Uint8Array): Promise<JSONDocument> {
  // The parser needs an aligned start, and would read on past the end of a view.
  const whole = bytes.byteLength === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
  const file = await createIO().binaryToJSON(whole).catch(damaged);
  if (new DataView(whole.buffer).getUint32(8, true) > whole.length) damaged();
  const { animations = [] } = file.json;
  if (!Array.isArray(animations) || !animations.every(Boolean)) damaged();
  return file;
}

/**
 * A document with the file's nodes, in their order, and one animation. Meshes and images are left
 * out, so their size and their compression do not matter.
 */
export async function readAnimation(
  file: JSONDocument,
  animation: GLTF.IAnimation,
): Promise<Document> {
  try {
    return await createIO().readJSON(await extract(file, animation));
  } catch (cause) {
    return damaged(cause);
  }
}

async function extract(file: JSONDocument, animation: GLTF.IAnimation): Promise<JSONDocument> {
  const { asset, nodes = [], skins = [], accessors = [] } = file.json;
  const channels = animation.channels.filter(({ target }) => target.path !== 'weights');
  const samplers = channels.map(({ sampler }) => animation.samplers[sampler]);
  const wanted = new Set(samplers.flatMap(({ input, output }) => [input, output]));
  accessors.forEach(
    ({ name }, i) => (name === FACE_ACCESSOR || name === VALID_ACCESSOR) && wanted.add(i),
  );
  const places = new Map([...wanted].map((accessor, place) => [accessor, place]));
  const kept = [...wanted].map((accessor) => accessors[accessor]);

  const { resources, ...storage } = await unpack(file, kept);
  const json: GLTF.IGLTF = {
    ...storage,
    asset,
    // An empty mesh still tells a prop from a bone.
    meshes: [{ primitives: [] }],
    nodes: nodes.map(({ name, children, translation, rotation, scale, matrix, mesh }) => ({
      ...{ name: String(name ?? ''), children, translation, rotation, scale, matrix },
      mesh: mesh === undefined ? undefined : 0,
    })),
    skins: skins.map(({ joints }) => ({ joints })),
    animations: [
      {
        extras: animation.extras,
        channels: channels.map(({ target }, sampler) => ({ target, sampler })),
        samplers: samplers.map(({ input, output, interpolation }) => ({
          input: places.get(input) ?? -1,
          output: places.get(output) ?? -1,
          interpolation,
        })),
      },
    ],
  };
  return { json, resources };
}

/** The accessors with only the views that they use, each decoded into a buffer of its own. */
async function unpack(
  { json, resources }: JSONDocument,
  accessors: GLTF.IAccessor[],
): Promise<
  Pick<GLTF.IGLTF, 'accessors' | 'bufferViews' | 'buffers'> & Pick<JSONDocument, 'resources'>
> {
  const stored = Object.values(resources).reduce((sum, bytes) => sum + bytes.length, 1024);
  let budget = Math.min(MAX_BYTES, MAX_EXPANSION * stored);
  const spend = (bytes: number): void => {
    budget -= bytes;
    if (!(bytes >= 0 && budget >= 0)) throw new Error('The file claims more data than it holds.');
  };

  const used = new Map<number, number>();
  const place = (view: number): number => used.get(view) ?? used.set(view, used.size).size - 1;
  const placed = accessors.map(({ bufferView, sparse, ...accessor }): GLTF.IAccessor => {
    const elementBytes =
      Accessor.getElementSize(accessor.type) * Accessor.getComponentSize(accessor.componentType);
    spend(accessor.count * elementBytes);
    if (sparse) spend(sparse.count * elementBytes);
    return {
      ...accessor,
      bufferView: bufferView === undefined ? undefined : place(bufferView),
      sparse: sparse && {
        count: sparse.count,
        indices: { ...sparse.indices, bufferView: place(sparse.indices.bufferView) },
        values: { ...sparse.values, bufferView: place(sparse.values.bufferView) },
      },
    };
  });

  const bytesOf = ({ buffer, byteOffset = 0, byteLength }: GLTF.IBufferView): Uint8Array =>
    resources[json.buffers?.[buffer].uri ?? GLB_BUFFER].subarray(
      byteOffset,
      byteOffset + byteLength,
    );
  const views = [...used.keys()].map((view) => json.bufferViews?.[view] ?? damaged());
  const contents: Uint8Array<ArrayBuffer>[] = [];
  for (const view of views) {
    const { EXT_meshopt_compression, KHR_meshopt_compression } = view.extensions ?? {};
    const packed = (EXT_meshopt_compression ?? KHR_meshopt_compression) as PackedView | undefined;
    spend(packed ? packed.count * packed.byteStride : view.byteLength);
    contents.push(
      packed ? await decodeMeshopt(bytesOf(packed), packed) : new Uint8Array(bytesOf(view)),
    );
  }
  return {
    accessors: placed,
    bufferViews: views.map(({ byteStride }, buffer) => ({
      buffer,
      byteStride,
      byteLength: contents[buffer].length,
    })),
    buffers: contents.map(({ length }, buffer) => ({ uri: `${buffer}`, byteLength: length })),
    resources: Object.fromEntries(contents.entries()),
  };
}

async function decodeMeshopt(
  source: Uint8Array,
  view: PackedView,
): Promise<Uint8Array<ArrayBuffer>> {
  const { count, byteStride, mode, filter } = view;
  if (!(byteStride > 0 && byteStride <= 256 && byteStride % 4 === 0)) damaged();
  // Importing the decoder compiles WebAssembly, which other files should not wait for.
  const { MeshoptDecoder } = await import('meshoptimizer/decoder');
  await MeshoptDecoder.ready;
  const bytes = new Uint8Array(count * byteStride);
  MeshoptDecoder.decodeGltfBuffer(bytes, count, byteStride, source, mode, filter);
  return bytes;
}
