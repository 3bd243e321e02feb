import type { FromWorker, Loaded, ModelOptions, ToWorker } from './messages.js';
import { scriptError, scriptUrl, type ScriptUrls } from './scripts.js';

export type ModelSource = string | URL | ArrayBuffer | Uint8Array;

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
  model: ModelSource,
  options: ModelOptions,
  urls?: ScriptUrls,
): Promise<Loaded & { worker: Worker }> {
  const file = typeof model === 'string' || model instanceof URL ? await download(model) : model;
  const worker = new Worker(scriptUrl('worker', urls), { name: 'dyad live agent' });
  try {
    return await new Promise((resolve, reject) => {
      worker.onerror = (event) => reject(scriptError('worker', event));
      worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
        if (data.type === 'loaded') resolve({ ...data, worker });
        if (data.type === 'failed') reject(new Error(data.message));
      };
      worker.postMessage({ type: 'load', file, options } satisfies ToWorker);
    });
  } catch (error) {
    worker.terminate();
    throw error;
  }
}

async function download(url: string | URL): Promise<ArrayBuffer> {
  const response = await fetch(url);
  // A development server answers any unknown path with the site's own page.
  const isPage = response.headers.get('content-type')?.startsWith('text/html');
  if (response.ok && !isPage) return response.arrayBuffer();
  throw new Error(
    `${url} gave ${response.ok ? 'a web page' : `HTTP ${response.status}`} in place of a model; check the URL.`,
  );
}
