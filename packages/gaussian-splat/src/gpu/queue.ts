import type { Shader } from '@dyad/core-tensor/kernels';

/** A `GPUBuffer` when viewing, and a tensor when training. */
export type Memory = object;

/** All that the stages ask of a device, so that the viewer and the trainer share them. */
export interface Queue {
  /** A software adapter takes other kernels: it has a few lanes, and barriers are dear. */
  readonly software: boolean;
  /** Uninitialised 32-bit words. The same name gives the same memory within a frame. */
  scratch(name: string, words: number): Memory;
  upload(name: string, values: Float32Array | Int32Array): Memory;
  /** If the first three words of `grid` hold a smaller dispatch that is enough, a queue may run that. */
  run<Args extends object>(
    shader: Shader<Args>,
    args: NoInfer<Args>,
    workgroups: number,
    grid?: Memory,
  ): void;
  /** Names the dispatches that follow, for timing. */
  stage?(name: Stage): void;
}

export type Stage = 'project' | 'depth sort' | 'tile lists' | 'tile sort' | 'composite';
