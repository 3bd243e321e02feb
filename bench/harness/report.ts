import type { Outcome, Standing } from './contest.js';
import { OURS, type Survey } from './settings.js';

const figure = (value: number): string =>
  value >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3)));

export function describeDevice({ backend, adapter, copyRate }: Survey): string {
  return `${backend}: ${adapter}. A copy moves ${figure(copyRate)} GB/s.\n`;
}

export function describeOutcome(outcome: Outcome): string {
  const { name, ms, peer, peerMs, bytes, flops, copyRate, failure } = outcome;
  const line = ({ library, ms, reason, form, note }: Standing): string => {
    const rate = ms && bytes && bytes / ms / 1e6;
    const columns = [
      library.padEnd(17),
      ms === null ? reason : `${figure(ms)} ms`.padStart(11),
      ms && flops && `${figure(flops / ms / 1e6)} GFLOP/s`.padStart(14),
      rate && `${figure(rate)} GB/s`.padStart(11),
      rate && `${((100 * rate) / copyRate).toFixed(0)}% of a copy`.padStart(14),
      [form, note].filter(Boolean).join('; '),
    ];
    return `  ${columns.filter(Boolean).join('  ')}`;
  };
  const moved = bytes ? `, ${figure(bytes / 1e6)} MB` : '';
  const lead = ms && peerMs ? `: ${(peerMs / ms).toFixed(2)} times as fast as ${peer}` : '';
  return [
    `${name}${moved}${failure ? `: FAILED, ${failure}` : lead}`,
    ...[{ library: OURS, ms, reason: failure } as const, ...outcome.peers].map(line),
    ...(outcome.note ? [`  ${outcome.note}`] : []),
    '',
  ].join('\n');
}
