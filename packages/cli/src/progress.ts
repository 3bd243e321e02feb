import { SingleBar } from 'cli-progress';

export type Bar = Pick<SingleBar, 'update' | 'stop'>;

/** A bar with the time left on standard error, if that is a terminal. */
export function startBar(label: string, total: number, done = 0): Bar {
  const format = `${label} {bar} {percentage}%, {eta_formatted} left`;
  const bar = new SingleBar({ format, clearOnComplete: true, linewrap: true, etaBuffer: 200 });
  bar.start(total, done);
  return bar;
}

/** Shows a bar while `work` runs. */
export async function withProgress<Result>(
  label: string,
  total: number,
  work: (update: (done: number) => void, print: (line: string) => void) => Promise<Result>,
): Promise<Result> {
  const print = (line: string): void => {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
    console.log(line);
  };
  const bar = startBar(label, total);
  try {
    return await work((done) => bar.update(done), print);
  } finally {
    bar.stop();
  }
}
