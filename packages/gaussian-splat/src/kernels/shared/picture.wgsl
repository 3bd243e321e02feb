// The picture that compositing writes.

// A pixel is five floats, or for the screen, four halves and a float.
override PACKED: u32;

@group(0) @binding(6) var<storage, read_write> out: array<u32>;

// `sums` is [channel, pixel].
fn storePixels(pixels: Pixels, sums: mat4x4f, depth: vec4f) {
  let colours = transpose(sums);
  for (var i = 0u; i < 4 && pixels.isInside[i]; i++) {
    let pixel = pixels.rows[i] * p.width + pixels.column;
    if (PACKED != 0) {
      let colour = min(colours[i], vec4f(65504));
      out[3 * pixel] = pack2x16float(colour.rg);
      out[3 * pixel + 1] = pack2x16float(colour.ba);
      out[3 * pixel + 2] = bitcast<u32>(depth[i]);
    } else {
      for (var c = 0u; c < 4; c++) { out[5 * pixel + c] = bitcast<u32>(colours[i][c]); }
      out[5 * pixel + 4] = bitcast<u32>(depth[i]);
    }
  }
}
