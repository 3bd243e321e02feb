// A packed row is blocks of 32 values, and a block is 16-byte vectors, each of a few quads (four
// neighbouring values). Floats lie in order. A quantised value is a level on its block's grid,
// `low + step * level`, with both as bf16 in one word. Quad n is field n of a vector's four words,
// so one shift and one mask give it.

// #include ../shared/grid.wgsl
// #include ../shared/halves.wgsl

override format: u32;

const BLOCK = 32u;
const BITS = array(32u, 16u, 16u, 8u, 4u)[format];
const QUANTISED = BITS <= 8;
// The highest level.
const TOP = (1u << min(BITS, 8)) - 1;
// In a vector, and in a block.
const QUADS = 32 / BITS;
const VECTORS = BITS / 4;
