// One evaluation of the flow model's network over a window, for both branches of the guidance.
import { Initializer, type Device, type Tensor } from '@dyad/core-tensor';
import { BODY_WIDTH, FLOW_PRESETS, FlowModel, type FlowConfig } from '@dyad/flow-dit';
import type { Job } from '../harness/job.js';
import { isSoftware, PEERS, type Scale } from '../harness/settings.js';
import type { Value } from '../peers/ops.js';
import type { Workload } from '../peers/workload.js';
import { floats, range, type Floats } from './data.js';
import type { Row } from './row.js';
import { inLayouts, Layers, rotationData, Weights, type Layout } from './weights.js';

const BRANCHES = 2;
const TIME = 0.4;

interface Scene {
  weights: Weights;
  /** [branches, frames, features], and the encoded conditions [branches, frames, width]. */
  noisy: Floats;
  added: Floats;
}

function makeScene({ layers, width, hidden, timeWidth, frames, face }: FlowConfig): Scene {
  const features = BODY_WIDTH + (face?.width ?? 0);
  const weights = new Weights();
  const bias = { bias: true };
  for (const layer of [0, 1]) weights.linear(`time.${layer}`, timeWidth, timeWidth, bias);
  weights.linear('input', features, width, bias);
  for (const end of ['input', 'output']) weights.linear(`${end}_scale`, timeWidth, width, bias);
  weights.blocks(layers, (block) => {
    for (const branch of ['attention', 'feed_forward']) {
      weights.norm(`${block}${branch}.norm`, width);
      weights.linear(`${block}${branch}.modulation`, timeWidth, 2 * width, bias);
    }
    for (const part of ['query', 'key', 'value', 'output'])
      weights.linear(`${block}attention.layer.${part}`, width, width);
    for (const part of ['query', 'key'])
      weights.norm(`${block}attention.layer.${part}_norm`, width, bias);
    for (const part of ['gate', 'up'])
      weights.linear(`${block}feed_forward.layer.${part}`, width, hidden);
    weights.linear(`${block}feed_forward.layer.output`, hidden, width);
  });
  weights.linear('output', width, features, bias);
  const [noisy, added] = [features, width].map((size) => weights.noise([BRANCHES, frames, size]));
  return { weights, noisy, added };
}

function ours(device: Device, config: FlowConfig): Job {
  const scene = makeScene(config);
  const model = new FlowModel(new Initializer(device, 'blank'), config);
  scene.weights.writeTo(model, /^conditions\./);
  const [noisy, added] = [scene.noisy, scene.added].map((x) => device.tensor(x.values, x.shape));
  const network = model.recordForward(noisy.shape, { added });
  let output: Tensor | undefined;
  return {
    run: () => (output = network.run(noisy, TIME)),
    finish: () => device.read([]),
    read: async () => ({ output: (await output?.read()) as Float32Array }),
    dispose() {
      for (const resource of [network, model, noisy, added]) resource.dispose();
      device.trim();
    },
  };
}

function forward(layers: Layers, config: FlowConfig, ownAttention: boolean): Value {
  const { ops, state } = layers;
  const time = ops.silu(layers.linear('time.1', ops.silu(layers.linear('time.0', state.waves))));
  const scaled = (x: Value, scale: Value): Value => ops.mul(x, ops.add(scale, 1));
  const attention = (name: string, x: Value): Value => {
    const [q, k] = [`${name}.query`, `${name}.key`].map((part) => {
      const [gain, bias] = [layers.weight(`${part}_norm`), state[`${part}_norm.bias`]];
      return ops.rope(ops.layerNorm(layers.linear(part, x), gain, bias), layers.rotation('frames'));
    });
    const v = layers.linear(`${name}.value`, x);
    const apart = (x: Value): Value => ops.splitHeads(x, config.heads);
    const mixed = ownAttention
      ? ops.attention(q, k, v, config.heads, false)
      : ops.mergeHeads(ops.attendPlainly(apart(q), apart(k), apart(v)));
    return layers.linear(`${name}.output`, mixed);
  };

  let x = scaled(layers.linear('input', state.noisy), layers.linear('input_scale', time));
  x = ops.add(x, state.added);
  const branch = (name: string, layer: typeof attention): void => {
    const [scale, gate] = ops.split(layers.linear(`${name}.modulation`, time), 2);
    const input = scaled(ops.rmsNorm(x, layers.weight(`${name}.norm`)), scale);
    x = ops.add(x, ops.mul(layer(`${name}.layer`, input), gate));
  };
  for (const l of range(config.layers)) {
    branch(`blocks.${l}.attention`, attention);
    branch(`blocks.${l}.feed_forward`, (name, input) => layers.feedForward(name, input));
  }
  return layers.linear('output', scaled(x, layers.linear('output_scale', time)));
}

function workload(config: FlowConfig, matrices: Layout, ownAttention = false): Workload {
  const { weights, noisy, added } = makeScene(config);
  const pairs = config.timeWidth / 2;
  const waves = floats([1, 1, 2 * pairs], (i) =>
    (i < pairs ? Math.cos : Math.sin)(100 * TIME * 1e4 ** (-(i % pairs) / pairs)),
  );
  const rotation = rotationData('frames', range(config.frames), config.width / config.heads);
  return {
    data: { ...weights.forPeers(matrices), ...rotation, noisy, added, waves },
    steps: [
      {
        stage: (ops, state) => ({
          output: forward(new Layers(ops, state, matrices), config, ownAttention),
        }),
      },
    ],
    results: ['output'],
  };
}

export function ditRow(scale: Scale): Row {
  const { size } = scale;
  const config = FLOW_PRESETS[size];
  const { layers, width, hidden, frames } = config;
  const weights = layers * width * (4 * width + 3 * hidden);
  const forms = inLayouts(scale, 'many', (matrices) => workload(config, matrices));
  const fused = {
    name: 'its own attention',
    only: [PEERS.ort],
    workload: () => workload(config, '[in, out]', true),
  };
  return {
    kind: 'dit',
    title: `DiT step, ${size}: ${layers} layers of ${width}, ${BRANCHES} x ${frames} frames`,
    calls: 1,
    flops: 2 * BRANCHES * frames * (weights + 2 * layers * frames * width),
    memory: 8 * weights,
    tolerance: 1e-3,
    ours: async (device) => ours(device, config),
    // On software adapters that attention gives wrong results, as the prefill row shows.
    forms: isSoftware(scale) ? forms : [...forms, fused],
  };
}
