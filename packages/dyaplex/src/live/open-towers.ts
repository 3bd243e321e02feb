import { createDevice, PRECISIONS, type Precision } from '@dyad/core-tensor';
import { fetchModel, filesOf, listeningTower, Mimi, mimiTower, PersonaPlex } from '@dyad/speech';
import { prosody, speakingTower, withVoice, type ModelFiles } from '@dyad/speech';
import type { TowerConfig } from '../config.js';
import { DyaPlex } from '../model.js';
import type { Load } from './messages.js';
import { openModel } from './open-model.js';
import type { Opened } from './serve.js';
import type { LoadProgress, TowerRequest } from './speech.js';

/** Progress is reported at most this often for a file. */
const REPORTS = 200;

/** Loads a motion model and its speech tower on one device, where the states then stay. */
export async function openTowers(
  { file, options, tower }: Load,
  onProgress: (progress: LoadProgress) => void,
): Promise<Opened> {
  if (!tower) return openModel(file, options.device);
  const device = await createDevice({ kind: options.device });
  const model = DyaPlex.load(device, file);
  expectSuited(model.config.tower, tower);

  const { token, endpoint, voiceOnly, ...speaking } = tower.options;
  const precision = tower.options.precision ?? trainedPrecision(model.config.tower);
  const { from } = tower;
  const source = typeof from === 'string' ? fetchModel(from, { token, endpoint }) : filesOf(from);
  const opened = { model, device: device.info };
  return metered(source, onProgress, async (files) => {
    if (tower.name === 'mimi') {
      const mimi = await Mimi.load(device, files, { precision, decoder: false });
      return { ...opened, speech: mimiTower(mimi) };
    }
    const language = await PersonaPlex.load(device, files, { precision: precision ?? 'q4' });
    const speaker = speakingTower(language, speaking);
    return voiceOnly
      ? { ...opened, speech: withVoice(prosody, speaker), listener: prosody }
      : { ...opened, speech: speaker, listener: listeningTower(language) };
  });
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

const trainedPrecision = ({ speechWeights }: TowerConfig): Precision | undefined =>
  PRECISIONS.find((precision) => precision === speechWeights?.precision);

/** Lends `load` the same files, and reports what it reads. What it has no use for counts at the end. */
async function metered<Result>(
  files: ModelFiles,
  onProgress: (progress: LoadProgress) => void,
  load: (files: ModelFiles) => Promise<Result>,
): Promise<Result> {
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
  return result;
}
