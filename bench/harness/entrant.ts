import { fork, type ChildProcess } from 'node:child_process';
import { extname } from 'node:path';
import type { Reply, Requests } from './child.js';
import type { Library, Settings } from './settings.js';

const CHILD = new URL(`child${extname(import.meta.url)}`, import.meta.url);

/** jax-js uses iterator helpers, which Node 20 keeps behind a flag. */
const ENGINE_FLAGS = 'Iterator' in globalThis ? [] : ['--harmony-iterator-helpers'];

/** A library in a process of its own, so that its crash or hang costs only the row. */
export class Entrant {
  private child: ChildProcess | undefined;

  constructor(
    readonly library: Library,
    private readonly settings: Settings,
    private readonly timeoutSeconds: number,
    private readonly program: URL = CHILD,
  ) {
    this.start();
  }

  /** One request at a time. After a crash, the next one starts a new process. */
  ask<Name extends keyof Requests>(
    name: Name,
    ...args: Parameters<Requests[Name]>
  ): Promise<Awaited<ReturnType<Requests[Name]>>> {
    const child = this.child ?? this.start();
    return new Promise((resolve, reject) => {
      const settle = (reply: Reply): void => {
        clearTimeout(timer);
        child.off('message', settle).off('exit', crashed);
        if ('error' in reply) reject(new Error(reply.error));
        else resolve(reply.value as never);
      };
      const crashed = (code: number | null, signal: string | null): void =>
        settle({ error: `its process ended with ${signal ?? `code ${code}`}` });
      const timer = setTimeout(() => {
        settle({ error: `it took over ${this.timeoutSeconds} s; see --timeout` });
        this.stop();
      }, 1000 * this.timeoutSeconds);
      // A request that cannot be sent is answered by the exit.
      child
        .on('message', settle)
        .on('exit', crashed)
        .send({ name, args }, () => {});
    });
  }

  stop(): void {
    this.child?.kill('SIGKILL');
    this.child = undefined;
  }

  private start(): ChildProcess {
    const child = fork(this.program, [this.library, JSON.stringify(this.settings)], {
      execArgv: [...process.execArgv, ...ENGINE_FLAGS],
      serialization: 'advanced',
      // Whatever a library prints must stay out of the JSON.
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    // A busy child would not notice that we are gone.
    const kill = (): void => void child.kill('SIGKILL');
    process.on('exit', kill);
    child.on('exit', () => {
      process.off('exit', kill);
      if (this.child === child) this.child = undefined;
    });
    return (this.child = child);
  }
}
