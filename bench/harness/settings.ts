export const OURS = 'dyad';

/** By their names on the command line. */
export const PEERS = { jax: 'jax-js', tfjs: 'TensorFlow.js', ort: 'ONNX Runtime Web' } as const;

export type Library = typeof OURS | (typeof PEERS)[keyof typeof PEERS];

export const BACKENDS = ['webgpu', 'wasm'] as const;
export type Backend = (typeof BACKENDS)[number];

export const SIZES = ['starter', 'paper'] as const;
export type Size = (typeof SIZES)[number];

/** Peers that have the setting gather this many, as we do. A submission can cost more than a kernel. */
export const DISPATCHES_A_SUBMISSION = 64;

/** What every library is opened with. */
export interface Settings {
  backend: Backend;
  /** On WASM. */
  threads: number;
}

/** The device that every library runs on. */
export interface Survey {
  backend: Backend;
  adapter: string;
  /** WebGPU on a real GPU. */
  hardware: boolean;
  /** The bytes that a plain copy reads and writes, in GB/s. */
  copyRate: number;
}

export const isSoftware = ({ backend, hardware }: Survey): boolean =>
  backend === 'webgpu' && !hardware;

/** What the rows' shapes depend on. */
export interface Scale extends Survey {
  size: Size;
}
