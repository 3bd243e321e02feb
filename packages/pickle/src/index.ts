// Python's pickle format, protocols 0 to 5, read as plain data. A pickle is a program that calls
// functions by name; here each call is only written down, as a `PyObject`, and never made.
import { strFromU8 } from 'fflate';

/** Lists, tuples and sets are arrays. `bytes` and Python 2's `str` are views of the file. */
export type Pickled =
  null | boolean | number | string | Uint8Array | Pickled[] | Dictionary | PyName | PyObject;

/** Keys that are short byte strings are held as text, so that Python 2 and 3 read alike. */
export type Dictionary = Map<Pickled, Pickled>;

/** A class or a function, as in `numpy.dtype`. */
export class PyName {
  constructor(readonly name: string) {}
}

/** What Python would have made by calling `name` with `args`, and then given `state`. */
export class PyObject {
  state: Pickled = null;
  constructor(
    readonly name: string,
    readonly args: Pickled[],
  ) {}
}

/** An array takes a few steps, however large. Each step may be one byte, and make an object of 200. */
const MAX_STEPS = 250_000;
const MAX_WORD = 256;
const MAX_PROTOCOL = 5;
/** Characters in a string: nearly all that JavaScript can hold. */
const MAX_TEXT = 500_000_000;
/** How Python spells its own containers and objects. */
const BUILT_IN =
  /^((__builtin__|builtins)\.(object|set|frozenset|bytes|bytearray)|copy_?reg\._reconstructor|collections\.OrderedDict|_codecs\.encode)$/;
const [NEWLINE, RETURN, BACKSLASH, LETTER_X] = [0x0a, 0x0d, 0x5c, 0x78];
const DIGITS: Record<string, number | undefined> = { u: 4, U: 8 };
const ESCAPES: Record<string, number | undefined> = { n: NEWLINE, r: RETURN, t: 0x09 };

const latin1 = (bytes: Uint8Array): string => strFromU8(bytes, true);

/** The name of the `PyObject` that stands for data kept outside the pickle, as `torch.save` keeps tensors. */
export const PERSISTENT = 'persistent';

/**
 * Reads a pickle that names nothing but Python's containers and what `allowed` matches. `remedy`
 * ends the message about any other name.
 */
export function readPickle(
  bytes: Uint8Array,
  allowed: RegExp,
  remedy = 'save its arrays with numpy.savez instead',
): Pickled {
  return new Unpickler(bytes, allowed, remedy).run();
}

/** A short string of either Python, such as a name or a type code. */
export function wordOf(value: Pickled | undefined): string | undefined {
  const isWord =
    (typeof value === 'string' || value instanceof Uint8Array) && value.length <= MAX_WORD;
  return !isWord ? undefined : typeof value === 'string' ? value : latin1(value);
}

/** A byte string. Below protocol 3, Python 3 writes one as a call that encodes Latin-1 text. */
export function bytesOf(value: Pickled | undefined): Uint8Array | undefined {
  if (value instanceof Uint8Array) return value;
  if (!(value instanceof PyObject && /\.(encode|bytes|bytearray)$/.test(value.name))) return;
  const [text = ''] = value.args;
  if (text instanceof Uint8Array) return text;
  if (typeof text !== 'string') return;
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

class Unpickler {
  private at = 0;
  private stack: Pickled[] = [];
  /** The stacks that marks have put aside. */
  private readonly marked: Pickled[][] = [];
  private readonly memo = new Map<number, Pickled>();
  /** Protocol 0 is text, to which Windows or git may have added a return before each newline. */
  private hasReturns?: boolean;

  constructor(
    private readonly bytes: Uint8Array,
    private readonly allowed: RegExp,
    private readonly remedy: string,
  ) {}

  run(): Pickled {
    for (let step = 0; step < MAX_STEPS; step++) {
      const code = String.fromCharCode(this.unsigned(1));
      if (code === '.') return this.pop();
      const value = this.step(code);
      if (value !== undefined) this.stack.push(value);
    }
    throw new Error(
      `The pickle has over ${MAX_STEPS} parts; save its numbers as NumPy arrays, not as lists.`,
    );
  }

  /** Carries out one opcode, and returns what it pushes. The comments are `pickletools`' names. */
  // prettier-ignore
  private step(code: string): Pickled | undefined {
    switch (code) {
      case '\x80': return this.checkProtocol(this.unsigned(1));            // PROTO
      case '\x95': return void this.take(8);                               // FRAME
      case '(':    return this.mark();                                     // MARK
      case '0':    return void this.pop();                                 // POP
      case '1':    return void this.sinceMark();                           // POP_MARK
      case '2':    return this.top();                                      // DUP

      case 'N':    return null;                                            // NONE
      case '\x88': return true;                                            // NEWTRUE
      case '\x89': return false;                                           // NEWFALSE
      case 'I':                                                            // INT
      case 'L':                                                            // LONG
      case 'F':    return this.decimal();                                  // FLOAT
      case 'K':    return this.unsigned(1);                                // BININT1
      case 'M':    return this.unsigned(2);                                // BININT2
      case 'J':    return this.signed(4);                                  // BININT
      case '\x8a': return this.signed(this.unsigned(1));                   // LONG1
      case '\x8b': return this.signed(this.unsigned(4));                   // LONG4
      case 'G':    return this.double();                                   // BINFLOAT

      case 'S':    return unescapeBytes(this.line().subarray(1, -1));      // STRING
      case 'U':                                                            // SHORT_BINSTRING
      case 'C':    return this.take(this.unsigned(1));                     // SHORT_BINBYTES
      case 'T':                                                            // BINSTRING
      case 'B':    return this.take(this.unsigned(4));                     // BINBYTES
      case '\x8e':                                                         // BINBYTES8
      case '\x96': return this.take(this.unsigned(8));                     // BYTEARRAY8
      case 'V':    return unescapeText(checkText(this.line()));            // UNICODE
      case '\x8c': return this.text(1);                                    // SHORT_BINUNICODE
      case 'X':    return this.text(4);                                    // BINUNICODE
      case '\x8d': return this.text(8);                                    // BINUNICODE8

      case ']':                                                            // EMPTY_LIST
      case ')':                                                            // EMPTY_TUPLE
      case '\x8f': return [];                                              // EMPTY_SET
      case 'l':                                                            // LIST
      case 't':                                                            // TUPLE
      case '\x91': return this.sinceMark();                                // FROZENSET
      case '\x85': return this.last(1);                                    // TUPLE1
      case '\x86': return this.last(2);                                    // TUPLE2
      case '\x87': return this.last(3);                                    // TUPLE3
      case 'a':    return this.append(this.last(1));                       // APPEND
      case 'e':                                                            // APPENDS
      case '\x90': return this.append(this.sinceMark());                   // ADDITEMS
      case '}':    return new Map();                                       // EMPTY_DICT
      case 'd':    return this.assign(this.sinceMark(), new Map());        // DICT
      case 's':    return this.assign(this.last(2), this.pop());           // SETITEM
      case 'u':    return this.assign(this.sinceMark(), this.pop());       // SETITEMS

      case 'p':    return this.remember(Number(this.word()));              // PUT
      case 'q':    return this.remember(this.unsigned(1));                 // BINPUT
      case 'r':    return this.remember(this.unsigned(4));                 // LONG_BINPUT
      case '\x94': return this.remember(this.memo.size);                   // MEMOIZE
      case 'g':    return this.recall(Number(this.word()));                // GET
      case 'h':    return this.recall(this.unsigned(1));                   // BINGET
      case 'j':    return this.recall(this.unsigned(4));                   // LONG_BINGET

      case 'c':    return this.name([this.word(), this.word()]);           // GLOBAL
      case '\x93': return this.name(this.last(2));                         // STACK_GLOBAL
      case 'R':                                                            // REDUCE
      case '\x81': return this.call(this.last(2));                         // NEWOBJ
      case '\x92': return this.call(this.last(3));                         // NEWOBJ_EX
      case 'i':    return this.call([this.name([this.word(), this.word()]), this.sinceMark()]); // INST
      case 'o':    return this.instantiate(this.sinceMark());              // OBJ
      case 'b':    return this.build(this.last(2));                        // BUILD
      case 'Q':    return new PyObject(PERSISTENT, this.last(1));          // BINPERSID
      default:     throw this.damaged();
    }
  }

  private damaged(): Error {
    return new Error(
      `The pickle is damaged or cut short at byte ${this.at}; download or save it again.`,
    );
  }

  private checkProtocol(protocol: number): undefined {
    if (protocol <= MAX_PROTOCOL) return;
    throw new Error(`The pickle has protocol ${protocol}; save it with ${MAX_PROTOCOL} or lower.`);
  }

  private take(count: number): Uint8Array {
    if (!(count >= 0 && this.at + count <= this.bytes.length)) throw this.damaged();
    return this.bytes.subarray(this.at, (this.at += count));
  }

  private unsigned(size: number): number {
    return this.take(size).reduceRight((sum, byte) => 256 * sum + byte, 0);
  }

  /** Beyond 2⁵³ the value is rounded. */
  private signed(size: number): number {
    const bytes = this.take(size);
    return bytes.reduceRight((sum, byte) => 256 * sum + byte, bytes[size - 1] > 127 ? -1 : 0);
  }

  private double(): number {
    return new DataView(new Uint8Array(this.take(8)).buffer).getFloat64(0);
  }

  private decimal(): number | boolean {
    const word = this.word();
    if (word === '00' || word === '01') return word === '01';
    const value = Number(word.replace(/L$/, '').replace('inf', 'Infinity'));
    if (Number.isNaN(value) && word !== 'nan') throw this.damaged();
    return value;
  }

  private text(size: number): string {
    return strFromU8(checkText(this.take(this.unsigned(size))));
  }

  private line(): Uint8Array {
    const line = this.take(this.bytes.indexOf(NEWLINE, this.at) - this.at);
    this.at++;
    this.hasReturns ??= line.at(-1) === RETURN;
    return this.hasReturns ? line.subarray(0, -1) : line;
  }

  private word(): string {
    const word = wordOf(this.line());
    if (!word) throw this.damaged();
    return word;
  }

  private top(): Pickled {
    if (this.stack.length === 0) throw this.damaged();
    return this.stack[this.stack.length - 1];
  }

  private pop(): Pickled {
    return this.last(1)[0];
  }

  private last(count: number): Pickled[] {
    if (this.stack.length < count) throw this.damaged();
    return this.stack.splice(-count);
  }

  private mark(): undefined {
    this.marked.push(this.stack);
    this.stack = [];
  }

  private sinceMark(): Pickled[] {
    const [items, below] = [this.stack, this.marked.pop()];
    if (!below) throw this.damaged();
    this.stack = below;
    return items;
  }

  private append(items: Pickled[]): undefined {
    const list = this.top();
    if (!Array.isArray(list)) throw this.damaged();
    for (const item of items) list.push(item);
  }

  /** `items` are keys and values in turn. */
  private assign(items: Pickled[], target: Pickled): Dictionary {
    if (!(target instanceof Map) || items.length % 2) throw this.damaged();
    for (let i = 0; i < items.length; i += 2)
      target.set(wordOf(items[i]) ?? items[i], items[i + 1]);
    return target;
  }

  private remember(key: number): undefined {
    this.memo.set(key, this.top());
  }

  private recall(key: number): Pickled {
    const value = this.memo.get(key);
    if (value === undefined) throw this.damaged();
    return value;
  }

  private name(parts: Pickled[]): PyName {
    const name = parts.map(wordOf).join('.');
    if (!/^\w+(\.\w+)+$/.test(name)) throw this.damaged();
    if (BUILT_IN.test(name) || this.allowed.test(name)) return new PyName(name);
    throw new Error(`The pickle calls for ${name}, which is not plain data; ${this.remedy}.`);
  }

  private call([callee, args]: Pickled[]): Pickled {
    if (!(callee instanceof PyName && Array.isArray(args))) throw this.damaged();
    const [first = []] = args;
    if (BUILT_IN.test(callee.name)) {
      if (callee.name.endsWith('set')) return first;
      // Python 2 passes the items here, and Python 3 assigns them afterwards.
      if (callee.name.endsWith('OrderedDict'))
        return this.assign(this.drainPairs(first), new Map());
      if (first instanceof PyName) return new PyObject(first.name, []);
    }
    return new PyObject(callee.name, args);
  }

  /** Empties the list, so that a pickle cannot have one long list copied many times. */
  private drainPairs(pairs: Pickled): Pickled[] {
    if (!Array.isArray(pairs)) throw this.damaged();
    return pairs.splice(0).flatMap((pair) => {
      if (Array.isArray(pair) && pair.length === 2) return pair;
      throw this.damaged();
    });
  }

  private instantiate([callee, ...args]: Pickled[]): Pickled {
    return this.call([callee, args]);
  }

  private build([target, state]: Pickled[]): Pickled {
    // An OrderedDict may have attributes beside its items.
    if (target instanceof Map) return target;
    if (!(target instanceof PyObject)) throw this.damaged();
    target.state = state;
    return target;
  }
}

function checkText(bytes: Uint8Array): Uint8Array {
  if (bytes.length <= MAX_TEXT) return bytes;
  throw new Error('The pickle holds over 500 MB as one text; save it with protocol 3 or higher.');
}

function hexadecimal(text: Uint8Array, start: number, digits: number): number {
  let value = 0;
  for (let at = start; at < start + digits; at++)
    value = 16 * value + (text[at] & 15) + (text[at] > 0x39 ? 9 : 0);
  return value;
}

/** Undoes Python 2's `repr` of a string. */
function unescapeBytes(escaped: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(escaped.length);
  let length = 0;
  for (let at = 0; at < escaped.length; at++) {
    if (escaped[at] !== BACKSLASH) {
      bytes[length++] = escaped[at];
    } else if (escaped[++at] === LETTER_X) {
      bytes[length++] = hexadecimal(escaped, at + 1, 2);
      at += 2;
    } else {
      bytes[length++] = ESCAPES[String.fromCharCode(escaped[at])] ?? escaped[at];
    }
  }
  return bytes.subarray(0, length);
}

/** Undoes `raw-unicode-escape`. An array can be millions of escapes, too many for `replace`. */
function unescapeText(escaped: Uint8Array): string {
  const codes: number[] = [];
  let text = '';
  for (let at = 0; at < escaped.length;) {
    const digits = escaped[at] === BACKSLASH && DIGITS[String.fromCharCode(escaped[at + 1])];
    codes.push(digits ? Math.min(hexadecimal(escaped, at + 2, digits), 0x10ffff) : escaped[at]);
    at += digits ? 2 + digits : 1;
    if (codes.length === 2 ** 13) text += String.fromCodePoint(...codes.splice(0));
  }
  return text + String.fromCodePoint(...codes);
}
