// Where each of the two naming schemes keeps the model's weights.

/** Part `index` of a tensor whose rows are `of` equal parts. */
export type Slab = [tensor: string, index: number, of: number];

export interface Block<Matrix, Vector> {
  attentionNorm: Vector;
  query: Matrix;
  key: Matrix;
  value: Matrix;
  output: Matrix;
  feedForwardNorm: Vector;
  gate: Matrix;
  up: Matrix;
  down: Matrix;
}

export interface Naming {
  rotatesHalves: boolean;
  /** Of a stream, whose last row is its start token. */
  table(stream: number): Slab;
  block(layer: number): Block<Slab, Slab>;
  norm: Slab;
  textHead: Slab;
  depthSteps: number;
  /** Of the token before a step, which for step 0 is text. */
  depthTable(step: number): Slab;
  depthInput(step: number): Slab;
  depthBlock(layer: number, step: number): Block<Slab, Slab>;
  depthHead(step: number): Slab;
}

type Has = (tensor: string) => boolean;

const whole = (tensor: string): Slab => [tensor, 0, 1];

/** How many there are of something that is numbered from 0. */
export function countWhile(exists: (index: number) => boolean): number {
  let count = 0;
  while (exists(count)) count++;
  return count;
}

export function kyutaiNaming(has: Has): Naming {
  const depthSteps = countWhile((step) => has(`linears.${step}.weight`));

  function block(at: string, gating: string, step: number, steps: number): Block<Slab, Slab> {
    /** The published files stack the steps' projections, and the `moshi` package now saves each apart. */
    function projection(side: string, part: number, parts: number): Slab {
      const stem = `${at}.self_attn.${side}_proj`;
      if (has(`${stem}s.0.weight`)) return [`${stem}s.${step}.weight`, part, parts];
      const stacked = has(`${stem}_weight`) ? `${stem}_weight` : `${stem}.weight`;
      return [stacked, step * parts + part, steps * parts];
    }
    return {
      attentionNorm: whole(`${at}.norm1.alpha`),
      query: projection('in', 0, 3),
      key: projection('in', 1, 3),
      value: projection('in', 2, 3),
      output: projection('out', 0, 1),
      feedForwardNorm: whole(`${at}.norm2.alpha`),
      gate: [`${at}.${gating}.linear_in.weight`, 0, 2],
      up: [`${at}.${gating}.linear_in.weight`, 1, 2],
      down: whole(`${at}.${gating}.linear_out.weight`),
    };
  }

  return {
    rotatesHalves: false,
    table: (stream) => whole(stream ? `emb.${stream - 1}.weight` : 'text_emb.weight'),
    block: (layer) => block(`transformer.layers.${layer}`, 'gating', 0, 1),
    norm: whole('out_norm.alpha'),
    textHead: whole('text_linear.weight'),
    depthSteps,
    depthTable: (step) =>
      whole(step ? `depformer_emb.${step - 1}.weight` : 'depformer_text_emb.weight'),
    depthInput: (step) => whole(`depformer_in.${step}.weight`),
    depthBlock: (layer, step) =>
      block(`depformer.layers.${layer}`, `gating.${step}`, step, depthSteps),
    depthHead: (step) => whole(`linears.${step}.weight`),
  };
}

export function transformersNaming(has: Has): Naming {
  const depthSteps = 1 + countWhile((step) => has(`depth_decoder.embed_tokens.${step}.weight`));

  function block(at: string, step: number, steps: number): Block<Slab, Slab> {
    const projection = (name: string): Slab => [
      `${at}.self_attn.${name}_proj.linear.weight`,
      step,
      steps,
    ];
    return {
      attentionNorm: whole(`${at}.input_layernorm.weight`),
      query: projection('q'),
      key: projection('k'),
      value: projection('v'),
      output: projection('o'),
      feedForwardNorm: whole(`${at}.post_attention_layernorm.weight`),
      gate: [`${at}.mlp.fc1.weight`, 2 * step, 2 * steps],
      up: [`${at}.mlp.fc1.weight`, 2 * step + 1, 2 * steps],
      down: [`${at}.mlp.fc2.weight`, step, steps],
    };
  }

  return {
    rotatesHalves: true,
    table: (stream) =>
      whole(stream ? `embed_tokens.${stream - 1}.weight` : 'decoder.model.embed_tokens.weight'),
    block: (layer) => block(`decoder.model.layers.${layer}`, 0, 1),
    norm: whole('decoder.model.norm.weight'),
    textHead: whole('decoder.lm_head.weight'),
    depthSteps,
    depthTable: (step) =>
      whole(`depth_decoder.${step ? `embed_tokens.${step - 1}` : 'text_embed_tokens'}.weight`),
    depthInput: (step) => ['depth_decoder.input_projections.weight', step, depthSteps],
    depthBlock: (layer, step) => block(`depth_decoder.layers.${layer}`, step, depthSteps),
    depthHead: (step) => ['depth_decoder.lm_heads.weight', step, depthSteps],
  };
}
