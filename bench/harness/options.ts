import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { ROW_KINDS, type Row } from '../rows/row.js';
import { BACKENDS, PEERS, SIZES, type Backend, type Library, type Size } from './settings.js';

export const USAGE = `Usage: npm run --silent bench -- [options]

  --rows <list>      ${ROW_KINDS.join(', ')}
  --device <list>    ${BACKENDS.join(', ')}
  --peers <list>     ${Object.keys(PEERS).join(', ')}, or none
  --size <size>      ${SIZES.join(' or ')}; paper on a hardware GPU, and otherwise starter
  --threads <n>      for every library on WASM; the machine's cores, up to 4
  --timeout <s>      after which a library is stopped and fails its row; 300
  --together         loads even large models in all libraries at once, so that they take turns
  --json             prints only an array of { name, ms, peer, peerMs, ... } to standard output

Lists are separated by commas, and hold everything by default.`;

export interface Options {
  wanted(row: Row): boolean;
  backends: Backend[];
  peers: Library[];
  size?: Size;
  threads: number;
  /** In seconds. */
  timeout: number;
  together: boolean;
  json: boolean;
}

function choose<Name extends string>(flag: string, value: string, names: readonly Name[]): Name {
  const name = names.find((name) => name === value.trim().toLowerCase());
  if (name) return name;
  throw new Error(`--${flag} has no "${value}": choose from ${names.join(', ')}.`);
}

function list<Name extends string>(flag: string, names: readonly Name[], value?: string): Name[] {
  return [...new Set(value?.split(',').map((item) => choose(flag, item, names)) ?? names)];
}

function count(flag: string, value: string): number {
  if (/^[1-9]\d{0,5}$/.test(value)) return Number(value);
  throw new Error(`--${flag} is "${value}": give a whole number from 1 to 999999.`);
}

/** Gives nothing for `--help`. */
export function parseOptions(args: string[]): Options | undefined {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      device: { type: 'string' },
      peers: { type: 'string' },
      size: { type: 'string' },
      threads: { type: 'string', default: String(Math.min(4, availableParallelism())) },
      timeout: { type: 'string', default: '300' },
      together: { type: 'boolean', default: false },
      json: { type: 'boolean', default: false },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) return undefined;
  const kinds = list('rows', ROW_KINDS, values.rows);
  const flags = Object.keys(PEERS) as (keyof typeof PEERS)[];
  return {
    wanted: ({ kind }) => kinds.includes(kind),
    backends: list('device', BACKENDS, values.device),
    peers: values.peers === 'none' ? [] : list('peers', flags, values.peers).map((f) => PEERS[f]),
    size: values.size === undefined ? undefined : choose('size', values.size, SIZES),
    threads: count('threads', values.threads),
    timeout: count('timeout', values.timeout),
    together: values.together,
    json: values.json,
  };
}
