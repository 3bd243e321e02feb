// Mimi's split quantiser: a semantic codebook, and beside it a residual chain of acoustic ones.
import { add, concat, embedding, linear, nearestCode, reshape, slice } from '@dyad/core-tensor';
import { sub, type Tensor } from '@dyad/core-tensor';

export interface ResidualQuantizer {
  /** [codeWidth, width] */
  input: Tensor;
  /** [width, codeWidth] */
  output: Tensor;
  /** Each [codebookSize, codeWidth]. */
  codebooks: Tensor[];
}

/** [batch, frames, width] -> int32 [batch, frames, codebooks]. Every chain gets the same latents. */
export function quantize(chains: ResidualQuantizer[], latents: Tensor): Tensor {
  const codes = chains.flatMap(({ input, codebooks }) => {
    let rest = linear(latents, input);
    return codebooks.map((codebook) => {
      const code = nearestCode(rest, codebook);
      rest = sub(rest, embedding(codebook, code));
      return reshape(code, [...code.shape, 1]);
    });
  });
  return concat(codes, -1);
}

/** int32 [batch, frames, codebooks] -> [batch, frames, width] */
export function dequantize(chains: ResidualQuantizer[], codes: Tensor): Tensor {
  const total = (terms: Tensor[]): Tensor => terms.reduce((sum, term) => add(sum, term));
  let column = 0;
  const nextCode = (): Tensor =>
    reshape(slice(codes, -1, column, ++column), codes.shape.slice(0, -1));
  return total(
    chains.map(({ output, codebooks }) =>
      linear(total(codebooks.map((codebook) => embedding(codebook, nextCode()))), output),
    ),
  );
}
