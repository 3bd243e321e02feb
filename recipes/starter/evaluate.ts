// Step 5: judges a checkpoint on speech that it was not trained on. Prints Markdown tables.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { createDevice, scope } from '@dyad/core-tensor';
import { listCorpus, readConversation } from '@dyad/dataset/node';
import {
  animate,
  DyaPlex,
  prepareExample,
  slicePassage,
  teacherForce,
  tokenise,
  type Passage,
} from '@dyad/dyaplex';
import { DYAPLEX_URL } from '@dyad/starter';
import { printHeader, printRow, reportMotion, withError } from './checks.js';
import { mean } from './measure.js';

const { values } = parseArgs({
  options: {
    model: { type: 'string', default: fileURLToPath(DYAPLEX_URL) },
    calls: { type: 'string', default: 'work/calls' },
    voices: { type: 'string', default: 'work/voices' },
    corpus: { type: 'string', default: 'work/mirrored/held-out' },
    seeds: { type: 'string', default: '3' },
    temperature: { type: 'string' },
    'skip-losses': { type: 'boolean' },
  },
});

const model = DyaPlex.load(await createDevice({ kind: 'wasm' }), readFileSync(values.model));
const temperature = values.temperature ? Number(values.temperature) : undefined;

const CROP_FRAMES = 48;
/** One second, to the nearest frame above. */
const SHIFT_FRAMES = 13;

/** B's cross-entropy alone: A's would rise with any change to A, and show nothing. */
async function agentLoss(passage: Passage): Promise<number> {
  return scope(() => teacherForce(model, [passage], ['b']).entropy.item());
}

async function reportLosses(): Promise<void> {
  const crops: { own: Passage; late: Passage }[] = [];
  for (const folder of await listCorpus(values.corpus)) {
    const example = await prepareExample(await readConversation(folder), model.config);
    const whole = await tokenise(example, model.codec);
    for (let start = SHIFT_FRAMES; start + CROP_FRAMES <= whole.frames; start += 2 * CROP_FRAMES) {
      const [own, late] = [start, start - SHIFT_FRAMES].map((at) =>
        slicePassage(whole, at, CROP_FRAMES),
      );
      crops.push({ own, late });
    }
  }
  const slots = model.tower.layout.slots.length;
  const losses: Record<string, number[]> = { true: [], partner: [], audio: [] };
  for (const [index, { own, late }] of crops.entries()) {
    const stranger = crops[(index + (crops.length >> 1)) % crops.length].own;
    const codes = own.codes.map((code, i) =>
      Math.floor(i / slots) % 2 ? code : stranger.codes[i],
    );
    losses.true.push(await agentLoss(own));
    losses.partner.push(await agentLoss({ ...own, codes }));
    losses.audio.push(await agentLoss({ ...own, speech: late.speech }));
  }
  printHeader(`B's loss on ${crops.length} crops`, 'Nats a code', 'Rise, with its standard error');
  const titles = {
    true: 'As composed',
    partner: "Another conversation's A",
    audio: 'Audio 1 s late',
  };
  for (const [key, title] of Object.entries(titles)) {
    const rises = losses[key].map((loss, i) => loss - losses.true[i]);
    printRow(title, mean(losses[key]).toFixed(3), key === 'true' ? '' : withError(rises));
  }
}

await reportMotion((voices, seed) => animate(model, voices, { seed, temperature }), values);
console.log();
if (!values['skip-losses']) await reportLosses();
