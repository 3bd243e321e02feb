import type { vec3, vec4 } from '@gltf-transform/core';

export interface Staging {
  /** Metres between the two people. */
  distance?: number;
  /** Degrees by which each turns from the partner toward a viewer on +Z. */
  openness?: number;
}

/** From a person's own frame to the scene. */
export interface Stand {
  translation: vec3;
  rotation: vec4;
}

/** Two people face to face, A on the left as seen from +Z. */
export function standsOf({ distance = 1.2, openness = 15 }: Staging = {}): { a: Stand; b: Stand } {
  if (!(distance > 0 && Number.isFinite(distance + openness))) {
    throw new Error(
      `Cannot stand people ${distance} m apart and ${openness} degrees open; give a positive distance and a finite angle.`,
    );
  }
  const standOn = (side: number): Stand => {
    const half = (-side * (90 - openness) * Math.PI) / 360;
    return {
      translation: [(side * distance) / 2, 0, 0],
      rotation: [0, Math.sin(half), 0, Math.cos(half)],
    };
  };
  return { a: standOn(-1), b: standOn(1) };
}
