// Copies [outer, rows, columns] runs of `inner` words, from strides to a dense block.
// With `quads` a word is 16 bytes, in which all sizes count. One thread per word.

// #include ../shared/grid.wgsl

override quads: u32;

// #if quads
alias Word = vec4u;
// #else
alias Word = u32;
// #endif

struct Params {
  outer: u32,
  rows: u32,
  columns: u32,
  inner: u32,
  xOffset: u32,
  xOuter: u32,
  xRow: u32,
  xColumn: u32,
  outOffset: u32,
  outOuter: u32,
}

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> x: array<Word>;
@group(0) @binding(2) var<storage, read_write> out: array<Word>;

@compute @workgroup_size(THREADS)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
  let i = threadIndex(grid, lane);
  let plane = p.rows * p.columns * p.inner;
  if (i >= p.outer * plane) { return; }
  let outer = i / plane;
  let run = i % plane / p.inner;
  let block = p.xOffset + outer * p.xOuter;
  let source = block + run / p.columns * p.xRow + run % p.columns * p.xColumn;
  out[p.outOffset + outer * p.outOuter + i % plane] = x[source + i % p.inner];
}
