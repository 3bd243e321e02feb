// A splat as the picture sees it. At an offset d from the centre, its alpha is
// opacity * exp(-(u² + v²) / 2), with u = dot(falloff.xy, d) and v = falloff.z * d.y.

const TILE = 16u;
const MIN_ALPHA = 1.0 / 255.0;

// Of scalars, so that it takes 40 bytes. One that cannot show has opacity 0.
struct Footprint {
  x: f32, y: f32,
  ux: f32, uy: f32, vy: f32,
  opacity: f32,
  r: f32, g: f32, b: f32,
  depth: f32,
}

// The value of u² + v² beyond which alpha is too faint to count.
fn reachOf(opacity: f32) -> f32 {
  return 2 * log(opacity / MIN_ALPHA);
}

// The rows, or columns, from the first up to the one after the last, whose pixels' centres lie
// between two coordinates. A hundredth of a pixel is spared for rounding.
fn pixelsBetween(low: f32, high: f32, pixels: u32) -> vec2u {
  let first = max(0, ceil(low - 0.51));
  let last = min(f32(pixels - 1), floor(high - 0.49));
  if (first > last) { return vec2u(0); }
  return vec2u(u32(first), u32(last) + 1);
}

fn tilesBetween(low: f32, high: f32, pixels: u32) -> vec2u {
  return (pixelsBetween(low, high, pixels) + vec2u(0, TILE - 1)) / TILE;
}

fn tileRows(f: Footprint, height: u32) -> vec2u {
  if (f.opacity == 0) { return vec2u(0); }
  let tall = sqrt(max(0, reachOf(f.opacity))) / f.vy;
  return tilesBetween(f.y - tall, f.y + tall, height);
}

// The tiles of one row that the ellipse itself touches: a slanted needle gets no empty corners.
fn tileColumns(f: Footprint, row: u32, width: u32) -> vec2u {
  let radius = sqrt(max(0, reachOf(f.opacity)));
  let top = max(f32(row * TILE) + 0.5 - f.y, -radius / f.vy);
  let bottom = min(f32(row * TILE + TILE) - 0.5 - f.y, radius / f.vy);
  // The heights of the leftmost and rightmost points, or the nearest to them within the row.
  let widest = radius * f.uy / (f.vy * length(vec2f(f.uy, f.vy)));
  let dy = min(max(vec2f(widest, -widest), vec2f(top)), vec2f(bottom));
  let v = f.vy * dy;
  let x = f.x + (vec2f(-1, 1) * sqrt(max(vec2f(0), radius * radius - v * v)) - f.uy * dy) / f.ux;
  return tilesBetween(x[0], x[1], width);
}
