import {
  COPY_DST,
  COPY_SRC,
  INDIRECT,
  Pipelines,
  SLOT_BYTES,
  STORAGE,
  UNIFORM,
  writeParams,
} from '@dyad/core-tensor/kernels';
import type { Call, Shader } from '@dyad/core-tensor/kernels';
import type { Queue, Stage } from './queue.js';

export const bindingLimit = ({ limits }: GPUDevice): number =>
  Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize);

/** The viewer's queue, on the host's own device. Its buffers last from frame to frame, and only grow. */
export class FrameQueue implements Queue {
  private readonly pipelines: Pipelines;
  private readonly buffers = new Map<string, GPUBuffer>();
  private calls: (Call<Shader> & { stage: Stage; grid?: GPUBuffer })[] = [];
  private current: Stage = 'project';

  constructor(
    private readonly device: GPUDevice,
    readonly software: boolean,
  ) {
    this.pipelines = new Pipelines(device);
  }

  scratch(name: string, words: number, usage = STORAGE | COPY_SRC | INDIRECT): GPUBuffer {
    const size = 4 * Math.max(1, words);
    const held = this.buffers.get(name);
    if (held && held.size >= size) return held;
    const limit = bindingLimit(this.device);
    if (size > limit) {
      throw new RangeError(
        `This frame needs ${size} bytes for its ${name}, over the device's limit of ${limit} (maxStorageBufferBindingSize); draw fewer splats or pixels, or ask the adapter for its full limits.`,
      );
    }
    held?.destroy();
    const buffer = this.device.createBuffer({ label: name, size, usage: usage | COPY_DST });
    this.buffers.set(name, buffer);
    return buffer;
  }

  upload(name: string, values: Float32Array | Int32Array, usage?: number): GPUBuffer {
    const buffer = this.scratch(name, values.length, usage);
    this.device.queue.writeBuffer(buffer, 0, values as Int32Array<ArrayBuffer>);
    return buffer;
  }

  stage(name: Stage): void {
    if (name === 'project') this.calls = [];
    this.current = name;
  }

  run<Args extends object>(
    program: Shader<Args>,
    args: Args,
    workgroups: number,
    grid?: GPUBuffer,
  ): void {
    const side = this.device.limits.maxComputeWorkgroupsPerDimension;
    if (workgroups > side * side) {
      throw new RangeError(
        `This frame needs ${workgroups} workgroups, over the device's ${side} by ${side} (maxComputeWorkgroupsPerDimension); draw fewer splats or pixels.`,
      );
    }
    const values = args as Record<string, number | GPUBuffer>;
    const regions = Object.fromEntries(
      program.bindings.map(({ name }) => [
        name,
        { buffer: values[name] as GPUBuffer, offset: 0, bytes: 0 },
      ]),
    );
    const numbers = values as Record<string, number>;
    if (workgroups > 0)
      this.calls.push({ program, regions, numbers, workgroups, grid, stage: this.current });
  }

  /** Encodes the frame's dispatches, or those of some stages. */
  encode(encoder: GPUCommandEncoder, only?: readonly Stage[]): void {
    const calls = this.calls.filter(({ stage }) => only?.includes(stage) ?? true);
    const slots = new DataView(new ArrayBuffer(calls.length * SLOT_BYTES));
    calls.forEach((call, slot) => writeParams(call, slots, slot));
    const params = this.upload('parameters', new Int32Array(slots.buffer), UNIFORM);
    const pass = encoder.beginComputePass();
    calls.forEach((call, slot) => {
      const { pipeline, bindGroup, grid } = this.pipelines.prepare(call, params, slot);
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, bindGroup);
      if (call.grid) pass.dispatchWorkgroupsIndirect(call.grid, 0);
      else pass.dispatchWorkgroups(...grid);
    });
    pass.end();
  }

  dispose(): void {
    for (const buffer of this.buffers.values()) buffer.destroy();
    this.buffers.clear();
    this.calls = [];
  }
}
