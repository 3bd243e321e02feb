// A run's log, as the command and the PyTorch twin both write it: a line of JSON for each report.
import type { LogEntry } from '@dyad/core-tensor';
import * as z from 'zod';

const entrySchema = z.object({
  step: z.int().positive(),
  loss: z.float32(),
  heldOutLoss: z.float32(),
  learningRate: z.float32().positive(),
  gradientNorm: z.float32(),
  kept: z.boolean(),
});

export const formatLog = (log: readonly LogEntry[]): string =>
  log.map((entry) => `${JSON.stringify(entry)}\n`).join('');

export function parseLog(bytes: Uint8Array): LogEntry[] {
  const lines = new TextDecoder().decode(bytes).split('\n');
  const log = lines.flatMap((line, index) => {
    try {
      return line.trim() ? [entrySchema.parse(JSON.parse(line))] : [];
    } catch (cause) {
      throw new Error(`Line ${index + 1} is not a report; name a run's .log.jsonl.`, { cause });
    }
  });
  if (log.length === 0) throw new Error("It holds no report; name a run's .log.jsonl.");
  return log;
}
