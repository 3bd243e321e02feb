// The script of a worker, which the build embeds as text. It serves a board until that is closed.
import { Board, type Share } from './board.js';
import { bindArguments, bySteps, importsOf, type Export } from './instance.js';

export interface WorkerSetup {
  memory: WebAssembly.Memory;
  /** The address of this thread's own scratch. */
  scratch: number;
  board: SharedArrayBuffer;
  threads: number;
}

/** Enough for the calls of a small model's recording, which are short enough for it to matter. */
const KNOWN_JOBS = 1024;

function serve({ memory, scratch, board: buffer, threads }: WorkerSetup): void {
  const board = new Board(buffer, threads);
  /** By the module's address. Modules come through memory, because a worker reads no more messages. */
  const modules = new Map<number, Export[]>();

  function load(address: number, bytes: number): Export[] {
    const module = new WebAssembly.Module(new Uint8Array(memory.buffer, address, bytes).slice());
    const { exports } = new WebAssembly.Instance(module, importsOf(memory, scratch));
    const routines = Object.values(exports) as Export[];
    modules.set(address, routines);
    return routines;
  }

  function prepare(): (share: Share) => void {
    const [address, bytes, index, items, step, ...args] = board.call;
    const routines = modules.get(address) ?? load(address, bytes);
    return bySteps(bindArguments(routines[index], args), items, step);
  }

  const known = Array<{ id: number; run: (share: Share) => void }>(KNOWN_JOBS);
  board.serve((share) => {
    let trapped = false;
    try {
      const { id } = board;
      if (known[id % KNOWN_JOBS]?.id !== id) known[id % KNOWN_JOBS] = { id, run: prepare() };
      known[id % KNOWN_JOBS].run(share);
    } catch {
      trapped = true;
    }
    board.finish(share, trapped);
  });
}

/** Whoever starts the script defines this first. */
declare const port: Pick<MessagePort, 'onmessage' | 'postMessage' | 'close'>;

port.onmessage = ({ data }: MessageEvent<WorkerSetup>) => {
  port.postMessage('ready');
  serve(data);
  port.close();
};
