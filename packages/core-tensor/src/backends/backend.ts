/** A range of device memory: an address in WASM memory, or a place in a `GPUBuffer`. */
export interface Region {
  readonly offset: number;
  readonly bytes: number;
  readonly buffer?: GPUBuffer;
}

interface Program<Args> {
  readonly name: string;
  /** Never set: it carries the argument type that the build reads from the kernel's source. */
  readonly signature?: (args: Args) => void;
}

/** An exported AssemblyScript function. */
export interface Routine<Args = never> extends Program<Args> {
  readonly parameters: readonly string[];
  /** The module that holds it, in base64, if it was compiled outside this package. */
  readonly binary?: string;
  /** From its `@parallel` line. Such a routine takes two more numbers: the items [from, to) to do. */
  readonly parallel?: (args: Args) => {
    items: number;
    /** Shares begin at multiples of this. */
    step?: number;
    /** About how many multiply-adds would take as long as the whole call. */
    work: number;
  };
}

/** A WGSL kernel. Its `Params` struct is binding 0. */
export interface Shader<Args = never> extends Program<Args> {
  readonly code: string;
  readonly bindings: readonly { name: string; slot: number; writable: boolean }[];
  readonly uniforms: readonly { name: string; type: string }[];
  /** The `override` declarations. Each combination of their values is compiled on its own. */
  readonly constants: readonly string[];
}

export interface Call<P = Routine | Shader> {
  readonly program: P;
  readonly regions: Readonly<Record<string, Region>>;
  readonly numbers: Readonly<Record<string, number>>;
  readonly workgroups: number;
}

export interface BoundCalls {
  run(): void;
  dispose(): void;
}

/** Memory and a queue. Writes, calls and reads take effect in the order in which they are made. */
export interface Backend {
  readonly device?: GPUDevice;
  /** All of WASM's memory, until it next grows. */
  readonly heapBytes?: ArrayBuffer;
  /** The largest region. */
  readonly maxRegionBytes: number;
  /** A `lasting` region is not worth reusing, so it takes no more memory than it asks for. */
  allocate(bytes: number, lasting?: boolean): Region;
  /** How many of `bytes` more could be had now. Nothing stays allocated. */
  available(bytes: number): Promise<number>;
  free(region: Region): void;
  /** Gives back what `free` kept for reuse, where memory can be given back. */
  trim?(): void;
  write(region: Region, data: Uint8Array): void;
  read(regions: readonly Region[]): Promise<ArrayBuffer[]>;
  run(call: Call): void;
  /** `run`, for a back end with a clock of its own. The milliseconds come after the next read. */
  time?(call: Call): Promise<number> | undefined;
  /** Does all the work of `run` that can be done ahead of time. */
  bind(calls: readonly Call[]): BoundCalls;
  dispose(): void;
}
