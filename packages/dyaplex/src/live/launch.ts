import type { FromWorker, Loaded, ModelOptions, ToWorker } from './messages.js';
import { scriptError, scriptUrl, type ScriptUrls } from './scripts.js';
import type { LiveSpeech, LoadProgress } from './speech.js';

export type ModelSource = string | URL | ArrayBuffer | Uint8Array;

export interface LaunchOptions {
  /** A DyaPlex checkpoint, or its URL. */
  model: ModelSource;
  /** `mimi(...)` or `personaplex(...)` of `@dyad/dyaplex/towers`, in place of `prosody`. */
  speech?: LiveSpeech;
  /** Called as the weights of `speech` are fetched and loaded. */
  onProgress?(progress: LoadProgress): void;
  /** Aborting it ends the loading, and rejects. It does nothing to an agent that is loaded. */
  signal?: AbortSignal;
  /** Where your site serves `LIVE_SCRIPTS`, if it forbids blob: URLs. */
  scripts?: ScriptUrls;
}

/** A processor's name can be registered only once in a context. */
const worklets = new WeakMap<AudioContext, Promise<void>>();

export async function loadWorklet(context: AudioContext, urls?: ScriptUrls): Promise<void> {
  const loading =
    worklets.get(context) ?? context.audioWorklet.addModule(scriptUrl('worklet', urls));
  worklets.set(context, loading);
  await loading.catch((cause) => {
    worklets.delete(context);
    throw scriptError('worklet', cause);
  });
}

/** A worker with the model loaded and warm. */
export async function launchWorker(
  { model, speech, onProgress, signal, scripts }: LaunchOptions,
  options: ModelOptions,
): Promise<Loaded & { worker: Worker }> {
  const file =
    typeof model === 'string' || model instanceof URL ? await download(model, signal) : model;
  signal?.throwIfAborted();
  const worker = new Worker(scriptUrl('worker', scripts, speech?.worker), {
    name: 'dyad live agent',
  });
  const settled = new AbortController();
  try {
    return await new Promise((resolve, reject) => {
      signal?.addEventListener('abort', () => reject(signal.reason), { signal: settled.signal });
      worker.onerror = (event) => reject(scriptError('worker', event));
      worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
        if (data.type === 'progress') onProgress?.(data.progress);
        if (data.type === 'loaded') resolve({ ...data, worker });
        if (data.type === 'failed') reject(new Error(data.message));
      };
      worker.postMessage({
        type: 'load',
        file,
        options,
        tower: speech?.request,
      } satisfies ToWorker);
    });
  } catch (error) {
    worker.terminate();
    throw error;
  } finally {
    settled.abort();
  }
}

async function download(url: string | URL, signal?: AbortSignal): Promise<ArrayBuffer> {
  const response = await fetch(url, { signal });
  // A development server answers any unknown path with the site's own page.
  const isPage = response.headers.get('content-type')?.startsWith('text/html');
  if (response.ok && !isPage) return response.arrayBuffer();
  throw new Error(
    `${url} gave ${response.ok ? 'a web page' : `HTTP ${response.status}`} in place of a model; check the URL.`,
  );
}
