// Whatever a model makes or is told is a track: some numbers for each frame.

/** NaN means "not given": a frame that was lost, a control left alone, a condition dropped. */
export interface Track {
  frames: number;
  width: number;
  /** [frames, width] */
  values: Float32Array;
}

/** One person's tracks over the same frames, by name. */
export type Tracks = Record<string, Track | undefined>;

/** A constant, or `[seconds, value]` points in order, joined by lines and level beyond the ends. */
export type Curve = number | readonly (readonly [seconds: number, value: number])[];

/** Some frames of a recording. */
export interface Span {
  start: number;
  frames: number;
  fps: number;
}

export function emptyTrack(frames: number, width: number): Track {
  return { frames, width, values: new Float32Array(frames * width).fill(NaN) };
}

export function trackOf(
  frames: number,
  width: number,
  valueAt: (frame: number, column: number) => number,
): Track {
  const values = new Float32Array(frames * width);
  for (let frame = 0, i = 0; frame < frames; frame++) {
    for (let column = 0; column < width; column++) values[i++] = valueAt(frame, column);
  }
  return { frames, width, values };
}

export function rowOf({ values, width }: Track, frame: number): Float32Array {
  return values.subarray(frame * width, (frame + 1) * width);
}

/** Writes `piece` into `track` from frame `at` on, as far as the two overlap. */
export function pasteTrack(track: Track, piece: Track, at: number): Track {
  const [from, to] = [Math.max(0, -at), Math.min(piece.frames, track.frames - at)];
  const { width } = piece;
  if (from < to)
    track.values.set(piece.values.subarray(from * width, to * width), (at + from) * width);
  return track;
}

/** A copy. Frames outside the track are not given. */
export function sliceTrack(track: Track, start: number, frames: number): Track {
  return pasteTrack(emptyTrack(frames, track.width), track, -start);
}

export function pickColumns(track: Track, first: number, width: number): Track {
  return trackOf(track.frames, width, (frame, c) => track.values[frame * track.width + first + c]);
}

/** Side by side. */
export function joinTracks(tracks: readonly Track[]): Track {
  const width = tracks.reduce((sum, track) => sum + track.width, 0);
  const joined = emptyTrack(tracks[0].frames, width);
  for (let frame = 0, at = 0; frame < joined.frames; frame++) {
    for (const track of tracks) {
      joined.values.set(rowOf(track, frame), at);
      at += track.width;
    }
  }
  return joined;
}

export function sampleCurve(curve: Curve, { start, frames, fps }: Span): Track {
  if (typeof curve === 'number') return trackOf(frames, 1, () => curve);
  return trackOf(frames, 1, (frame) => {
    const time = (start + frame) / fps;
    let [before, after] = [0, curve.length - 1];
    while (after - before > 1) {
      const middle = (before + after) >> 1;
      if (curve[middle][0] <= time) before = middle;
      else after = middle;
    }
    const [[from, first], [to, second]] = [curve[before], curve[after]];
    if (time >= to) return second;
    return time <= from ? first : first + ((second - first) * (time - from)) / (to - from);
  });
}

/** From 0 to 1, with no jump in speed at either end. */
export function ease(progress: number): number {
  const x = Math.max(0, Math.min(1, progress));
  return x * x * (3 - 2 * x);
}
