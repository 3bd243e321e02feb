import { describeAvatar, type AvatarFacts } from '@dyad/smplx';
import {
  Logger,
  WebIO,
  type Accessor,
  type Document,
  type Extension,
  type GLTF,
  type Mesh,
  type Node,
  type Property,
} from '@gltf-transform/core';
import { ALL_EXTENSIONS } from '@gltf-transform/extensions';

const MESHOPT = /^(EXT|KHR)_meshopt_compression$/;
/** Of all its arrays, unpacked. The largest characters take a few hundred megabytes. */
const MAX_BYTES = 2 ** 30;

/** Draco's decoder cannot be loaded in one way everywhere. */
const knownExtensions = (): typeof ALL_EXTENSIONS =>
  ALL_EXTENSIONS.filter(({ EXTENSION_NAME }) => !EXTENSION_NAME.includes('draco'));
const isKnown = (name: string): boolean =>
  knownExtensions().some(({ EXTENSION_NAME }) => EXTENSION_NAME === name);

export const createIO = (): WebIO =>
  new WebIO().setLogger(new Logger(Logger.Verbosity.SILENT)).registerExtensions(knownExtensions());

/** An avatar's scene in another document. */
export interface Imported extends AvatarFacts {
  tops: Node[];
  /** By their indices in the file. Those outside its scene are absent. */
  nodes: Node[];
  /** What was not copied: extensions by name, and `animations`. */
  dropped: string[];
}

/** Copies the scene of a .glb or .vrm file into `target`, without animations. */
export async function importAvatar(target: Document, glb: Uint8Array): Promise<Imported> {
  const io = createIO();
  // The parser needs an aligned start, which a view may lack.
  const file = await io.binaryToJSON(new Uint8Array(glb)).catch(unreadable);
  const { json } = file;
  const facts = describeAvatar(glb);
  json.extensionsRequired = requiredExtensions(json);
  checkSize(json);
  const used = [json.extensionsUsed ?? []].flat().map(String);
  const isPacked = used.some((name) => MESHOPT.test(name));
  if (isPacked) {
    const { MeshoptDecoder } = await import('meshoptimizer/decoder');
    await MeshoptDecoder.ready;
    io.registerDependencies({ 'meshopt.decoder': MeshoptDecoder });
  }
  const source = (await io.readJSON(file).catch(unreadable)).getRoot();

  for (const extension of source.listExtensionsUsed()) {
    if (MESHOPT.test(extension.extensionName)) continue;
    const kept = target.createExtension(extension.constructor as new (into: Document) => Extension);
    kept.setRequired(kept.isRequired() || extension.isRequired());
  }
  const asset = target.getRoot().getAsset();
  const credits = new Set([asset.copyright, source.getAsset().copyright].filter(Boolean));
  if (credits.size > 0) asset.copyright = [...credits].join('; ');
  source.listMeshes().forEach((mesh, i) => tidyTargets(mesh, i, isPacked));

  const copies = new Map<Property, Property>();
  for (const buffer of source.listBuffers()) copies.set(buffer, target.getRoot().listBuffers()[0]);
  const copy = (original: Property): Property => {
    let result = copies.get(original);
    if (!result) {
      const Kind = original.constructor as new (graph: unknown) => Property;
      result = new Kind(target.getGraph());
      copies.set(original, result);
      result.copy(original, copy);
    }
    return result;
  };
  const scene = source.getDefaultScene() ?? source.listScenes().at(0);
  const tops = (scene?.listChildren() ?? []).map((node) => copy(node) as Node);
  return {
    ...facts,
    tops,
    nodes: source.listNodes().map((node) => copies.get(node) as Node),
    dropped: [
      ...used.filter((name) => !isKnown(name)),
      ...(source.listAnimations().length > 0 ? ['animations'] : []),
    ],
  };
}

/** Those that a reader must know. A VRM is also plain glTF, so its own are not among them. */
function requiredExtensions({ extensionsRequired = [] }: GLTF.IGLTF): string[] {
  const names = [extensionsRequired].flat().filter((name) => !/^VRM/.test(name));
  const unknown = names.find((name) => !isKnown(name));
  if (unknown) throw new Error(`The file requires ${unknown}; export it without that extension.`);
  return names;
}

/** Compressed and sparse arrays state their own sizes, which the file's length does not bound. */
function checkSize({ accessors, bufferViews }: GLTF.IGLTF): void {
  const total = <Item>(items: Item[] | undefined, size: (item: Item) => number): number =>
    [items ?? []].flat().reduce((sum, item) => sum + (item ? size(item as Item) || 0 : 0), 0);
  const arrays = total(accessors, ({ count }) => 16 * count);
  const unpacked = total(bufferViews, ({ extensions }) =>
    total(
      Object.values(extensions ?? {}) as Record<string, number>[],
      (one) => one.count * one.byteStride,
    ),
  );
  if (Math.max(arrays, unpacked) > MAX_BYTES)
    throw new Error('The meshes take over 1 GiB; simplify them, or remove morph targets.');
}

function tidyTargets(mesh: Mesh, index: number, wasPacked: boolean): void {
  for (const primitive of mesh.listPrimitives()) {
    const names = primitive.getExtras().targetNames as unknown[] | undefined;
    primitive.listTargets().forEach((target, i) => {
      // The reader numbers nameless targets, and targets of one name move together.
      if (target.getName() === String(i))
        target.setName(typeof names?.[i] === 'string' ? names[i] : `mesh${index}_target${i}`);
      if (wasPacked) target.listAttributes().forEach(makeSparse);
    });
  }
}

/**
 * A face's targets are mostly zeros, which cost nothing while they were compressed. They become
 * floats, since the writer spoils sparse arrays of normalised integers.
 */
function makeSparse(offsets: Accessor): void {
  offsets.setArray(floats(offsets)).setNormalized(false).setSparse(true);
}

export function floats(accessor: Accessor): Float32Array<ArrayBuffer> {
  const width = accessor.getElementSize();
  const values = new Float32Array(width * accessor.getCount());
  const element: number[] = [];
  for (let i = 0; i < values.length / width; i++)
    values.set(accessor.getElement(i, element), width * i);
  if (values.every(Number.isFinite)) return values;
  throw new Error('A mesh holds NaN or infinity; export it again.');
}

function unreadable(cause: unknown): never {
  throw new Error('This is not a whole, self-contained .glb file; export it as binary glTF 2.0.', {
    cause,
  });
}
