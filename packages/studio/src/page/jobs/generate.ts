import { concat, FaceStream, SAMPLE_RATE, type Faces } from '@dyad/audio';
import { createDevice, decodeCheckpoint, type Device } from '@dyad/core-tensor';
import { animate, DyaPlex, speechTowerFor } from '@dyad/dyaplex';
import type { ChunkedVoices } from '@dyad/dyaplex';
import { animateFlow, FlowModel, type Direction } from '@dyad/flow-dit';
import { bytesOf } from '../files.js';
import { both, type Who } from '../people.js';
import { readVoice, type Recording } from '../recording.js';
import type { Controls, FlowControls, Settings } from '../settings.js';
import { condense, STEP_SECONDS, type Attention, type Performance } from '../take.js';

/** 9.6 s, a whole number of steps. */
const CHUNK_SAMPLES = 230_400;

/** The controls that a checkpoint was trained with, at its own defaults. */
export async function controlsOf(checkpoint: Blob): Promise<Controls> {
  const bytes = await bytesOf(checkpoint);
  const { kind } = decodeCheckpoint(bytes);
  const device = await createDevice({ kind: 'wasm', threads: 1 });
  if (kind === 'dyaplex') {
    const { tower } = DyaPlex.load(device, bytes).config;
    speechTowerFor(tower);
    return { kind, temperature: tower.temperature, intensity: 1 };
  }
  if (kind !== 'flow')
    throw new Error(`The checkpoint holds a "${kind}" model; open a DyaPlex or a flow checkpoint.`);
  const { config } = FlowModel.load(device, bytes);
  if (!config.generates.includes('body'))
    throw new Error('The model generates only a face; open one for the body.');
  const { conditions, sampling, dropout, expressivity = 0.5 } = config;
  const has = (pattern: RegExp): boolean =>
    Object.keys(conditions).some((name) => pattern.test(name));
  const isGuidable = dropout > 0 && Object.values(conditions).some(({ guided }) => guided);
  return {
    kind,
    steps: sampling.steps,
    ...(isGuidable && { guidance: sampling.guidance }),
    ...(has(/^(head|arms)$/) && { expressivity: both(() => expressivity) }),
    ...(has(/^arousal$/) && { arousal: both(() => 0) }),
    ...(has(/^valence$/) && { valence: both(() => 0) }),
    ...(has(/^gesture/) && { gestures: [] }),
  };
}

/** `report` is given each hundredth that is done, from 0 to 1. */
export async function generate(
  checkpoint: Blob,
  { voices, samples }: Pick<Recording, 'voices' | 'samples'>,
  { seed, controls }: Omit<Settings, 'model'>,
  report: (share: number) => void,
): Promise<Performance> {
  const [faceStream, faces] = [new FaceStream(seed), [] as Faces[]];
  const chunks: ChunkedVoices = {
    samples,
    async *[Symbol.asyncIterator]() {
      for (let at = 0; at < samples; at += CHUNK_SAMPLES) {
        const a = await readVoice(voices.a, at, at + CHUNK_SAMPLES);
        const b = await readVoice(voices.b, at, at + CHUNK_SAMPLES);
        faces.push(faceStream.push(a, b));
        yield { a, b };
      }
    },
  };
  const seconds = samples / SAMPLE_RATE;
  let percent = 0;
  const onProgress = (done: number): void => {
    const before = percent;
    percent = Math.floor((100 * done) / seconds);
    if (percent > before) report(percent / 100);
  };

  const bytes = await bytesOf(checkpoint);
  const device = await deviceFor(controls, bytes);
  const attention: Attention[] = [];
  const began = performance.now();
  const motion = await (controls.kind === 'flow'
    ? animateFlow(FlowModel.load(device, bytes), chunks, {
        ...both((who) => directionOf(controls, who)),
        steps: controls.steps,
        guidance: controls.guidance,
        seed,
        onProgress,
      })
    : animate(DyaPlex.load(device, bytes, { precision: 'auto' }), chunks, {
        temperature: controls.temperature,
        intensity: controls.intensity,
        attention: true,
        onStep: (step) => step.attention && attention.push(condense(step.attention)),
        seed,
        onProgress,
      }));
  const milliseconds = ((performance.now() - began) * STEP_SECONDS) / seconds;
  return {
    motion,
    faces: both((who) => concat(faces.map((piece) => piece[who]))),
    trace: { device: device.info, milliseconds, attention },
  };
}

/** Up to this size, a DyaPlex step is so many tiny dispatches that WASM is the safer choice. */
const SMALL_BYTES = 20e6;

function deviceFor({ kind }: Controls, checkpoint: Uint8Array): Promise<Device> {
  const isSmall = kind === 'dyaplex' && checkpoint.length < SMALL_BYTES;
  return createDevice({ kind: isSmall ? 'wasm' : 'auto' });
}

function directionOf(controls: FlowControls, person: Who): Direction {
  return {
    expressivity: controls.expressivity?.[person],
    arousal: controls.arousal?.[person],
    valence: controls.valence?.[person],
    gestures: controls.gestures
      ?.filter(({ who }) => who === person)
      .map(({ name, at }) => ({ motion: name, at })),
  };
}
