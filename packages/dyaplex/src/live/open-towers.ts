import { createDevice, type ByteSource } from '@dyad/core-tensor';
import { fetchModel, filesOf, listeningTower, Mimi, mimiTower, PersonaPlex } from '@dyad/speech';
import { prosody, speakingTower, withVoice, type ModelFiles } from '@dyad/speech';
import type { TowerConfig } from '../config.js';
import { DyaPlex } from '../model.js';
import type { Load } from './messages.js';
import { openModel } from './open-model.js';
import type { Opened } from './serve.js';
import type { LoadProgress, TowerRequest } from './speech.js';
import { findOtherFile, trainedPrecision } from './trained-weights.js';

/** Progress is reported at most this often for a file. */
const REPORTS = 200;

/** Loads a motion model and its speech tower on one device, where the states then stay. */
export async function openTowers(
  { file, options, tower }: Load,
  onProgress: (progress: LoadProgress) => void,
): Promise<Opened> {
  if (!tower) return openModel(file, options.device);
  const device = await createDevice({ kind: options.device });
  const model = DyaPlex.load(device, file, { precision: 'auto' });
  expectSuited(model.config.tower, tower);

  const { token, endpoint, otherWeights, voiceOnly, ...speaking } = tower.options;
  const precision = tower.options.precision ?? trainedPrecision(model.config.tower);
  const { from } = tower;
  const source = typeof from === 'string' ? fetchModel(from, { token, endpoint }) : filesOf(from);
  const [towers, loaded] = await metered(source, onProgress, async (files) => {
    if (tower.name === 'mimi')
      return { speech: mimiTower(await Mimi.load(device, files, { precision, decoder: false })) };
    // Where no model reads the states, the smallest will do.
    const held = { precision: precision ?? (voiceOnly ? 'q4' : undefined) };
    const language = await PersonaPlex.load(device, files, held);
    const speaker = speakingTower(language, speaking);
    return voiceOnly
      ? { speech: withVoice(prosody, speaker), listener: prosody }
      : { speech: speaker, listener: listeningTower(language) };
  });

  // Loading went first, as it refuses a device that is too small before anything large is fetched.
  const other = !otherWeights && (await findOtherFile(model.config.tower, loaded, onProgress));
  if (!other) return { model, device: device.info, ...towers };
  throw new Error(
    `${source.origin} does not have the ${other} that the model was trained with; give that one or, if these are the same weights saved another way, add \`otherWeights: true\`.`,
  );
}

/** As far as can be told before gigabytes are fetched. */
function expectSuited({ speechTower }: TowerConfig, { name, options }: TowerRequest): void {
  const reads = speechTower === 'moshi' ? 'personaplex' : speechTower;
  const given = options.voiceOnly ? prosody.name : name;
  if (reads === given) return;
  const remedy =
    name !== 'personaplex' || (reads !== name && reads !== prosody.name)
      ? 'use a model and a tower that match'
      : options.voiceOnly
        ? 'leave out `voiceOnly`'
        : 'train one that does, or add `voiceOnly: true` to move this one by the voice alone';
  throw new Error(`The model reads the "${speechTower}" speech tower, not "${given}"; ${remedy}.`);
}

/**
 * Lends `load` the same files, and reports what it reads. What it has no use for counts at the end.
 * Also gives the files that it opened.
 */
async function metered<Result>(
  files: ModelFiles,
  onProgress: (progress: LoadProgress) => void,
  load: (files: ModelFiles) => Promise<Result>,
): Promise<[Result, Map<string, ByteSource>]> {
  const opened = new Map<string, ByteSource>();
  const meters = new Map<string, LoadProgress>();
  const advance = (meter: LoadProgress, bytes: number): void => {
    const mark = (): number => Math.floor((REPORTS * meter.loaded) / meter.total);
    const before = mark();
    meter.loaded = Math.min(meter.total, meter.loaded + bytes);
    if (mark() > before) onProgress({ ...meter });
  };
  const result = await load({
    origin: files.origin,
    has: (name) => files.has(name),
    async open(name) {
      const source = await files.open(name);
      const meter = meters.get(name) ?? { name, loaded: 0, total: source.size };
      meters.set(name, meter);
      opened.set(name, source);
      const read = async (start: number, end: number): Promise<ArrayBuffer> => {
        const bytes = await source.slice(start, end).arrayBuffer();
        advance(meter, bytes.byteLength);
        return bytes;
      };
      return {
        size: source.size,
        slice: (start, end) => ({ arrayBuffer: () => read(start, end) }),
      };
    },
  });
  for (const meter of meters.values()) advance(meter, meter.total);
  return [result, opened];
}
