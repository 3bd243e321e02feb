import type { Call, Shader } from '../backend.js';
import { subgroupSizeOf } from './adapter.js';
import { COMPUTE_STAGE } from './flags.js';
import { specialise } from './specialise.js';

/** The room for one call's `Params`, which is WebGPU's alignment of uniform bindings. */
export const SLOT_BYTES = 256;

/** A dispatch that is ready to encode. */
export interface Step {
  readonly pipeline: GPUComputePipeline;
  readonly bindGroup: GPUBindGroup;
  readonly grid: readonly [number, number];
}

export function writeParams(
  { program, numbers }: Call<Shader>,
  slots: DataView,
  slot: number,
): void {
  for (const [i, { name, type }] of program.uniforms.entries()) {
    const offset = slot * SLOT_BYTES + 4 * i;
    if (type === 'f32') slots.setFloat32(offset, numbers[name], true);
    else slots.setInt32(offset, numbers[name], true);
  }
}

export function encodeStep(pass: GPUComputePassEncoder, { pipeline, bindGroup, grid }: Step): void {
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, bindGroup);
  pass.dispatchWorkgroups(grid[0], grid[1]);
}

interface Compiled {
  pipeline: GPUComputePipeline;
  layout: GPUBindGroupLayout;
  /** Those that no `#if` has dropped. */
  bindings: Shader['bindings'];
}

/** Compiles each shader once for each combination of its constants. */
export class Pipelines {
  private readonly compiled = new Map<string, Compiled>();
  private readonly gridWidth: number;

  constructor(private readonly device: GPUDevice) {
    this.gridWidth = device.limits.maxComputeWorkgroupsPerDimension;
  }

  /** Binds a call whose `Params` are in one slot of `params`. */
  prepare(
    { program, regions, numbers, workgroups }: Call<Shader>,
    params: GPUBuffer,
    slot: number,
  ): Step {
    const key = `${program.name}(${program.constants.map((name) => numbers[name]).join()})`;
    const compiled = this.compiled.get(key) ?? this.compile(key, program, numbers);
    const entries = [
      { binding: 0, resource: { buffer: params, offset: slot * SLOT_BYTES, size: SLOT_BYTES } },
      ...compiled.bindings.map(({ name, slot: binding }) => ({
        binding,
        resource: { buffer: regions[name].buffer as GPUBuffer, offset: regions[name].offset },
      })),
    ];
    const height = Math.ceil(workgroups / this.gridWidth);
    return {
      pipeline: compiled.pipeline,
      bindGroup: this.device.createBindGroup({ layout: compiled.layout, entries }),
      grid: [Math.ceil(workgroups / height), height],
    };
  }

  private compile(label: string, shader: Shader, numbers: Call['numbers']): Compiled {
    const { device } = this;
    const constants = Object.fromEntries(shader.constants.map((name) => [name, numbers[name]]));
    const code = specialise(shader.code, constants, subgroupSizeOf(device));
    const bindings = shader.bindings.filter(({ slot, name }) =>
      new RegExp(`@binding\\(${slot}\\) var<[^>]*> ${name}\\b`).test(code),
    );
    const entry = (binding: number, type: GPUBufferBindingType): GPUBindGroupLayoutEntry => ({
      binding,
      visibility: COMPUTE_STAGE,
      buffer: { type },
    });
    const layout = device.createBindGroupLayout({
      entries: [
        entry(0, 'uniform'),
        ...bindings.map(({ slot, writable }) =>
          entry(slot, writable ? 'storage' : 'read-only-storage'),
        ),
      ],
    });
    const pipeline = device.createComputePipeline({
      label,
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: device.createShaderModule({ label, code }), entryPoint: 'main' },
    });
    const compiled = { pipeline, layout, bindings };
    this.compiled.set(label, compiled);
    return compiled;
  }
}
