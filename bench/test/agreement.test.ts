import { describe, expect, test } from 'vitest';
import { disagreement } from '../harness/agreement.js';
import { contest } from '../harness/contest.js';
import { median, ROUNDS } from '../harness/measure.js';

const results = (...values) => ({ out: Float32Array.from(values) });
const OURS = results(3, 0, -4);

describe('results agree', () => {
  test('within the tolerance, as a share of their size', () => {
    expect(disagreement(OURS, results(3, 0.04, -4), 0.01)).toBeUndefined();
    expect(disagreement(OURS, results(3, 0.06, -4), 0.01)).toMatch(/differs from ours by 0.012/);
  });

  test.each([
    ['NaN', OURS, results(3, NaN, -4), /not finite/],
    ['the same infinity', results(Infinity), results(Infinity), /not finite/],
    ['zeros on both sides', results(0, 0), results(0, 0), /all zeros/],
    ['another length', OURS, results(3, 0), /has 2 values, and ours 3/],
    ['a missing result', OURS, {}, /has 0 values/],
    ['an integer off by one', { out: Int32Array.of(900) }, { out: Int32Array.of(901) }, /differs/],
  ])('but not with %s', (_, ours, theirs, message) => {
    expect(disagreement(ours, theirs, 0.5)).toMatch(message);
  });
});

test('the median is that of the numbers, for odd and even counts', () => {
  expect([median([10, 9, 100]), median([100, 1, 20, 10])]).toEqual([10, 15]);
});

describe('a contest', () => {
  const row = { title: 'sum', calls: 2, tolerance: 1e-4 };
  const requests = [];
  /** A library whose forms give these results, in these times. */
  const entrant = (library, forms) => ({
    library,
    async ask(request, given) {
      if (forms instanceof Error) throw forms;
      requests.push(`${library} ${request}`);
      if (request === 'choose')
        return forms.filter(({ form }) => given.includes(form)).sort((a, b) => a.ms - b.ms)[0];
      if (request === 'time') return given.rounds?.shift() ?? given.ms;
      return forms;
    },
  });
  const right = (ms) => ({ form: 'right', results: OURS, ms });
  const wrong = (ms) => ({ form: 'hasty', results: results(3, 1, -4), ms });
  const run = (ours, ...peers) =>
    contest(row, { backend: 'wasm' }, entrant('dyad', ours), peers, false);

  test('is won by the fastest form that agrees, and accounts for every peer', async () => {
    const outcome = await run(
      [right(2)],
      entrant('slow', [right(10)]),
      entrant('quick', [wrong(1), right(6)]),
      entrant('mistaken', [wrong(1)]),
      entrant('crashed', new Error('its process ended with SIGSEGV')),
      entrant('unable', [{ form: '', error: 'it takes no gradients', unsupported: true }]),
    );
    expect(outcome).toMatchObject({ name: 'wasm sum', ms: 1, peer: 'quick', peerMs: 3 });
    expect(outcome.failure).toBeUndefined();
    expect(outcome.peers.map(({ ms, reason }) => ms ?? reason)).toEqual([
      5,
      3,
      expect.stringMatching(/^wrong: "out" differs/),
      'failed: its process ended with SIGSEGV',
      'lacks: it takes no gradients',
    ]);
    expect(outcome.peers[1].note).toMatch(/^hasty wrong/);
  });

  test('times the libraries in turn, and takes the median of the rounds', async () => {
    requests.length = 0;
    const outcome = await run([{ ...right(2), rounds: [90, 1] }], entrant('peer', [right(6)]));
    expect(outcome).toMatchObject({ ms: 1, peerMs: 3 });
    const turns = Array(ROUNDS).fill(['dyad time', 'peer time']).flat();
    expect(requests.slice(4)).toEqual([...turns, 'dyad release', 'peer release']);
  });

  test('frees a large model before the next library loads it', async () => {
    requests.length = 0;
    const [ours, peer] = [entrant('dyad', [right(2)]), entrant('peer', [wrong(1)])];
    const outcome = await contest({ ...row, memory: 4e9 }, {}, ours, [peer], false);
    expect(requests.indexOf('peer prepare')).toBe(requests.indexOf('dyad release') + 1);
    expect(outcome.failure).toBe('no peer agrees with our results');
  });

  test('fails if no peer agrees with us', async () => {
    const outcome = await run([wrong(1)], entrant('peer', [right(2)]));
    expect(outcome).toMatchObject({ peer: null, failure: 'no peer agrees with our results' });
  });

  test('fails if ours are zeros, even with no peer', async () => {
    const outcome = await run([{ form: '', results: results(0, 0), ms: 1 }]);
    expect(outcome).toMatchObject({ ms: null, failure: 'wrong: "out" is all zeros' });
  });
});
