// The text of a BVH file as a tree and a table of numbers. What they mean is left to bvh-clip.ts.
import { checkFrameCount } from './limits.js';

export interface BvhChannel {
  kind: 'position' | 'rotation' | 'scale';
  /** 0, 1 or 2 */
  axis: number;
  /** Its place in a frame. */
  column: number;
}

export interface BvhNode {
  name: string;
  /** An earlier node, or -1. */
  parent: number;
  offset: [number, number, number];
  channels: BvhChannel[];
  isEndSite: boolean;
}

export interface Bvh {
  nodes: BvhNode[];
  frameTime: number;
  /** The rows that are there, which editors and exporters often let differ from `statedFrames`. */
  frames: number;
  statedFrames: number;
  /** The channels of all nodes. */
  width: number;
  /** [frames, width] */
  values: Float32Array;
}

/** A JavaScript string holds little more. */
const MAX_BYTES = 500e6;
/** A rig with a full face has a few hundred. */
const MAX_NODES = 2000;
/** Nodes times frames. Only nodes without channels can reach it within `MAX_BYTES`. */
const MAX_TRANSFORMS = 1e8;

const WORD = /[{}]|[^\s{}:]+:?/y;
/** Names may hold spaces, so one runs to the end of its line or to its brace. */
const NAME = /[^\r\n{]*/y;
const ROW = /\S[^\r\n]*/y;
const SPACE = /\s*/y;

class Scanner {
  /** Where the last thing that was read begins and ends. */
  private start = 0;
  private end = 0;

  constructor(private readonly text: string) {}

  get remaining(): number {
    return this.text.length - this.end;
  }

  /** The next match after any space, or '' if there is none. */
  read(pattern: RegExp): string {
    SPACE.lastIndex = this.end;
    SPACE.test(this.text);
    pattern.lastIndex = this.start = SPACE.lastIndex;
    const found = pattern.exec(this.text)?.[0] ?? '';
    this.end = this.start + found.length;
    return found;
  }

  keyword(): string {
    return this.read(WORD).toUpperCase().replace(/:$/, '');
  }

  expect(keyword: string): void {
    if (this.keyword() !== keyword) throw this.unexpected(`"${keyword}"`);
  }

  number(): number {
    this.read(/:/y);
    const value = toNumber(this.read(WORD));
    if (Number.isNaN(value)) throw this.unexpected('a number');
    return value;
  }

  unexpected(expected: string): Error {
    if (this.start === this.text.length)
      return new Error(`The file ends where ${expected} should be; export it again.`);
    const found = this.text.slice(this.start, Math.max(this.end, this.start + 1));
    return this.fault(`has ${quoted(found)} where ${expected} should be`);
  }

  fault(problem: string): Error {
    const ends = /\r\n?|\n/g;
    let line = 1;
    while (ends.test(this.text) && ends.lastIndex <= this.start) line++;
    return new Error(`Line ${line} ${problem}; repair it, or export the file again.`);
  }
}

const quoted = (word: string): string => JSON.stringify(word.slice(0, 30));

/** NaN unless it is finite in float32. Spaces part the numbers, so a comma is a decimal one. */
function toNumber(word: string): number {
  const value = Number(word.includes(',') ? word.replace(',', '.') : word);
  return word !== '' && Number.isFinite(Math.fround(value)) ? value : NaN;
}

export function parseBvh(file: Uint8Array | string): Bvh {
  if (file.length > MAX_BYTES)
    throw new Error(`The file is over ${MAX_BYTES / 1e6} MB; split it into shorter takes.`);
  const scanner = new Scanner(typeof file === 'string' ? file : new TextDecoder().decode(file));
  if (scanner.keyword() !== 'HIERARCHY') {
    throw new Error(
      'This is not a BVH file, which begins with HIERARCHY; export it again, as UTF-8 or ASCII text.',
    );
  }
  const { nodes, width } = parseHierarchy(scanner);
  scanner.expect('FRAMES');
  const statedFrames = scanner.number();
  scanner.expect('FRAME');
  scanner.expect('TIME');
  const frameTime = scanner.number();
  if (!(frameTime >= 1e-4 && frameTime <= 10))
    throw scanner.fault(`has the frame time ${frameTime}, and not seconds from 0.0001 to 10`);

  const values = parseRows(scanner, width);
  const frames = values.length / width;
  checkFrameCount(frames);
  if (frames * nodes.length > MAX_TRANSFORMS) {
    throw new Error(
      `The file has ${frames} frames of ${nodes.length} joints; split it into shorter takes.`,
    );
  }
  return { nodes, frameTime, frames, statedFrames, width, values };
}

/** Reads up to and including MOTION. */
function parseHierarchy(scanner: Scanner): Pick<Bvh, 'nodes' | 'width'> {
  const nodes: BvhNode[] = [];
  let open = -1;
  let width = 0;
  for (;;) {
    const keyword = scanner.keyword();
    if (open < 0 ? keyword === 'ROOT' : keyword === 'JOINT' || keyword === 'END') {
      if (nodes.length === MAX_NODES)
        throw new Error(`The file has over ${MAX_NODES} joints; export one person to a file.`);
      const isEndSite = keyword === 'END';
      const name = scanner.read(NAME).trim();
      scanner.expect('{');
      scanner.expect('OFFSET');
      nodes.push({
        name: isEndSite ? 'End Site' : name,
        parent: open,
        offset: [scanner.number(), scanner.number(), scanner.number()],
        channels: [],
        isEndSite,
      });
      open = nodes.length - 1;
    } else if (open < 0) {
      if (keyword !== 'MOTION') throw scanner.unexpected(nodes.length ? '"MOTION"' : '"ROOT"');
      if (width === 0) throw new Error('No joint has channels; export the file with its motion.');
      return { nodes, width };
    } else if (keyword === 'CHANNELS' && nodes[open].channels.length === 0) {
      nodes[open].channels = parseChannels(scanner, width);
      width += nodes[open].channels.length;
    } else if (keyword === '}') {
      open = nodes[open].parent;
    } else {
      throw scanner.unexpected('"JOINT", "End Site" or "}"');
    }
  }
}

function parseChannels(scanner: Scanner, firstColumn: number): BvhChannel[] {
  const length = scanner.number();
  if (!Number.isInteger(length) || length < 0 || length > 9)
    throw scanner.unexpected('a count of channels from 0 to 9');
  return Array.from({ length }, (_, i) => {
    const match = /^([xyz])(position|rotation|scale)$/.exec(scanner.keyword().toLowerCase());
    if (!match) throw scanner.unexpected('a channel such as "Xrotation"');
    const kind = match[2] as BvhChannel['kind'];
    return { kind, axis: 'xyz'.indexOf(match[1]), column: firstColumn + i };
  });
}

function parseRows(scanner: Scanner, width: number): Float32Array {
  // Room for as many numbers as the text could hold, since the stated count is not to be trusted.
  const values = new Float32Array(Math.ceil(scanner.remaining / 2));
  let count = 0;
  for (let row = scanner.read(ROW); row; row = scanner.read(ROW)) {
    const words = row.trimEnd().split(/\s+/, width + 1);
    if (words.length !== width) {
      const found = words.length > width ? 'more' : words.length;
      throw scanner.fault(`should have ${width} numbers, one for each channel, and has ${found}`);
    }
    for (const word of words) {
      const value = toNumber(word);
      if (Number.isNaN(value)) throw scanner.fault(`has ${quoted(word)} where a number should be`);
      values[count++] = value;
    }
  }
  return values.subarray(0, count);
}
