// Holds the two people, and draws them. However slow that is, the page itself stays free.
import { coarsenSplats, framePeople, scenePoser, splatAvatar } from '@dyad/avatar';
import type { Framing, Moment } from '@dyad/avatar';
import type { Splats, Vector } from '@dyad/gaussian-splat';
import { createMotion } from '@dyad/smplx';
import { expose, transfer } from 'comlink';
import { bytesOf } from '../files.js';
import { both, PEOPLE, type Both, type Who } from '../people.js';
import { cpuEasel, openEasel, type RendererInfo } from './easels.js';
import type { Size } from './quality.js';

export interface Frame extends Size {
  milliseconds: number;
  splats: number;
}

interface Person {
  avatar: Uint8Array;
  /** By their spacing, made when first wanted. 0 has all the splats. */
  clouds: Map<number, Splats>;
}

let easel = cpuEasel();
const people: Partial<Both<Person>> = {};
let scene: { pose: Awaited<ReturnType<typeof scenePoser>>; eyes: Both<Vector> } | undefined;

function cloudOf({ clouds }: Person, spacing: number): Splats {
  const cloud = clouds.get(spacing) ?? coarsenSplats(clouds.get(0) as Splats, spacing);
  clouds.set(spacing, cloud);
  return cloud;
}

const painter = {
  async open(wanted: string | null): Promise<RendererInfo> {
    easel = await openEasel(wanted);
    return easel.info;
  },

  /** One call at a time. `spacing` is the one to have ready. An avatar that is refused changes nothing. */
  async cast(who: Who, file: Blob, spacing: number): Promise<void> {
    const avatar = await bytesOf(file);
    const person: Person = { avatar, clouds: new Map() };
    const { a, b } = both((one) => (one === who ? person : people[one]));
    const pose = a && b && (await scenePoser(a, b));
    person.clouds.set(0, await splatAvatar(avatar));
    cloudOf(person, spacing);
    easel.forget?.([...(people[who]?.clouds.values() ?? [])]);
    people[who] = person;
    if (!pose) return;
    const standing = { motion: createMotion(1, 1) };
    const poses = pose(standing, standing);
    scene = { pose, eyes: both((one) => poses[one].eyes) };
  },

  async draw(
    moments: Both<Moment>,
    framing: Framing,
    size: Size,
    spacing: number,
  ): Promise<{ bitmap: ImageBitmap; frame: Frame; renderer: RendererInfo } | undefined> {
    if (!scene) return undefined;
    const poses = scene.pose(moments.a, moments.b);
    const camera = framePeople([scene.eyes], size, framing);
    const instances = PEOPLE.map((who) => ({
      ...poses[who],
      cloud: cloudOf(people[who] as Person, spacing),
    }));
    const used = easel;
    try {
      await used.prepare?.(instances, camera);
      const began = performance.now();
      const bitmap = await used.paint(instances, camera);
      const splats = instances.reduce((sum, { cloud }) => sum + cloud.count, 0);
      const frame = { ...size, splats, milliseconds: performance.now() - began };
      return transfer({ bitmap, frame, renderer: used.info }, [bitmap]);
    } catch (error) {
      if (used.info.kind === 'cpu') throw error;
      easel = cpuEasel(`WebGPU failed (${(error as Error).message}) Reload to try it again.`);
      return painter.draw(moments, framing, size, spacing);
    }
  },
};
export type Painter = typeof painter;

expose(painter);
