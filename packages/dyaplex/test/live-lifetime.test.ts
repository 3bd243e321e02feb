import { LiveAgent } from '@dyad/dyaplex/live';
import { expect, test } from 'vitest';
import { testInPage } from './live-browser.js';

declare const entry;

test('in Node it loads, and says that it needs a browser', async () => {
  await expect(LiveAgent.create({ model: 'model' })).rejects.toThrow('needs a browser');
});

testInPage('start and stop, in any order and haste, leave no microphone open', async (page) => {
  const log = await page.evaluate(() =>
    entry.withAgent({}, async ({ agent, pass }) => {
      const log = [];
      const note = () => log.push([agent.state, entry.openMicrophones()]);
      agent.stop();
      note();
      for (let round = 0; round < 2; round++) {
        await agent.start();
        agent.speak(entry.speech, 24_000);
        await pass(2);
        note();
        agent.stop();
        note();
      }
      const hasty = agent.start();
      note();
      agent.stop();
      await hasty;
      note();
      await Promise.all([agent.start(), agent.start(), agent.start()]);
      await pass(2);
      note();
      log.push(agent.queued);
      const last = agent.start();
      agent.dispose();
      agent.dispose();
      await last;
      note();
      await entry.until(() => agent.context.state === 'closed');
      log.push(agent.sample().motion.frames, await entry.failure(() => agent.start()));
      return log;
    }),
  );
  const [stopped, running] = [
    ['stopped', 0],
    ['running', 1],
  ];
  expect(log).toEqual([
    ...[stopped, running, stopped, running, stopped, ['starting', 0], stopped, running, 0],
    ...[['disposed', 0], 1, 'Error: The agent was disposed; create another.'],
  ]);
});

testInPage(
  'fifty agents, on their own contexts and on one of the page, leave nothing behind',
  async (page) => {
    const tools = await page.context().newCDPSession(page);
    await page.evaluate(async () => {
      globalThis.shared = new AudioContext();
      globalThis.model = await (await fetch('model')).arrayBuffer();
      globalThis.made = [];
      for (const name of ['AudioWorkletNode', 'AudioContext', 'Worker']) {
        globalThis[name] = new Proxy(globalThis[name], {
          construct(Type, args) {
            const made = new Type(...args);
            globalThis.made.push({ name, alive: new WeakRef(made) });
            return made;
          },
        });
      }
    });
    const mount = (rounds) =>
      page.evaluate(async (rounds) => {
        for (let round = 0; round < rounds; round++) {
          const context = round % 2 ? globalThis.shared : undefined;
          await entry.withAgent(
            { model: globalThis.model, device: 'wasm', context },
            async ({ agent, pass }) => {
              await agent.start();
              agent.speak(entry.speech, 24_000);
              await pass(1);
            },
          );
        }
      }, rounds);
    async function settle() {
      const alive = async () => {
        await tools.send('HeapProfiler.collectGarbage');
        return page.evaluate(() =>
          globalThis.made.filter(({ alive }) => alive.deref()).map(({ name }) => name),
        );
      };
      await expect.poll(alive, { timeout: 30_000 }).toEqual([]);
      await expect.poll(() => page.workers().length, { timeout: 30_000 }).toBe(0);
      const { usedSize, backingStorageSize } = await tools.send('Runtime.getHeapUsage');
      return usedSize + backingStorageSize;
    }
    await mount(6);
    const before = await settle();
    await mount(44);
    expect((await settle()) - before).toBeLessThan(500_000);
    expect(
      await page.evaluate(() => [
        entry.microphones.length,
        entry.openMicrophones(),
        globalThis.shared.state,
      ]),
    ).toEqual([50, 0, 'running']);
  },
);

testInPage('each mistake is named, and leaves the agent usable', async (page, errors) => {
  const messages = await page.evaluate(async () => {
    const { failure, LiveAgent, speech } = entry;
    const create = (options) => failure(() => LiveAgent.create(options));
    const messages = [
      await create({}),
      await create({ model: 'absent' }),
      await create({ model: 'index.html' }),
      await create({ model: 'speech' }),
      await create({ model: 'model', device: 'cuda' }),
    ];
    await entry.withAgent({ mode: 'both' }, async ({ agent, pass }) => {
      messages.push(await failure(() => agent.speak(speech, 24_000)));
      messages.push(await failure(() => agent.see({ motion: entry.createMotion(1, 30) })));
      messages.push(
        await failure(() => agent.start({ microphone: { deviceId: { exact: 'none' } } })),
        agent.state,
      );
      messages.push(await failure(() => agent.follow(new Audio())));
      await agent.start();
      messages.push(
        await failure(() => agent.speak(new Int16Array(601 * 48_000), agent.context.sampleRate)),
      );
      const off = agent.on('step', () => {
        off();
        throw new Error('A faulty listener');
      });
      await pass(3);
      agent.on('error', ({ message }) => messages.push(message, agent.state));
      entry.microphones.at(-1).track.dispatchEvent(new Event('ended'));
    });
    await entry.withAgent({ context: new AudioContext() }, async ({ agent }) => {
      await agent.context.close();
      messages.push(await failure(() => agent.start()));
    });
    const fault = 'Float32Array.prototype.fill = null;';
    const worklet = URL.createObjectURL(
      new Blob([fault, entry.LIVE_SCRIPTS.worklet], { type: 'text/javascript' }),
    );
    await entry.withAgent({ scripts: { worker: 'worker.js', worklet } }, async ({ agent }) => {
      const failed = new Promise((resolve) => agent.on('error', resolve));
      await agent.start();
      messages.push((await failed).message, agent.state);
    });
    return messages;
  });
  const causes = [
    'DYAPLEX_URL',
    'HTTP 404',
    'a web page',
    'safetensors',
    'no device "cuda"',
    'start\\(\\) it',
    "mode 'agent'",
    'OverconstrainedError',
    '^stopped$',
    'srcObject',
    '600 s is the most',
    'disconnected',
    '^stopped$',
    'AudioContext was closed',
    'worklet failed',
    '^stopped$',
  ];
  expect(messages).toEqual(causes.map((cause) => expect.stringMatching(new RegExp(cause))));
  expect(errors.splice(0)).toEqual(['A faulty listener']);
  await expect.poll(() => page.workers().length, { timeout: 30_000 }).toBe(0);
});

testInPage(
  'a page that forbids blob: URLs is told so, and can serve the scripts itself',
  async (page) => {
    const { refusal, state } = await page.evaluate(async () => {
      const policy = {
        httpEquiv: 'Content-Security-Policy',
        content: "default-src 'self' 'wasm-unsafe-eval'",
      };
      document.head.append(Object.assign(document.createElement('meta'), policy));
      const refusal = await entry.failure(() => entry.LiveAgent.create({ model: 'model' }));
      const scripts = { worker: 'worker.js', worklet: 'worklet.js' };
      return entry.withAgent({ scripts }, async ({ agent, pass }) => {
        await agent.start();
        await pass(2);
        return { refusal, state: agent.state };
      });
    });
    expect(refusal).toContain('content security policy');
    expect(state).toBe('running');
  },
);

testInPage('the worklet frees speech as soon as it is played or dropped', async (page) => {
  const bytes = await page.evaluate(async () => {
    const { withAgent, LIVE_SCRIPTS, speech, until } = globalThis.entry;
    // Keeps what is sent to play, as the browser does, and says how large it all still is.
    const spy = `{
      const register = registerProcessor;
      globalThis.registerProcessor = (name, Processor) => register(name, class extends Processor {
        kept = [];
        constructor() {
          super();
          this.port.addEventListener('message', ({ data }) => data.samples && this.kept.push(data.samples));
        }
        process(...blocks) {
          const goesOn = super.process(...blocks);
          if (!goesOn) this.port.postMessage(this.kept.map(({ byteLength }) => byteLength));
          return goesOn;
        }
      });
    }`;
    let sizes;
    globalThis.AudioWorkletNode = class extends AudioWorkletNode {
      constructor(...args) {
        super(...args);
        this.port.close = () => {};
        this.port.addEventListener('message', ({ data }) => Array.isArray(data) && (sizes = data));
      }
    };
    const script = new Blob([spy, LIVE_SCRIPTS.worklet], { type: 'text/javascript' });
    const scripts = { worker: 'worker.js', worklet: URL.createObjectURL(script) };
    return withAgent({ scripts }, async ({ agent, pass }) => {
      await agent.start({ microphone: false });
      agent.speak(speech.subarray(0, 240), 24_000);
      agent.speak(speech, 24_000);
      await pass(3);
      agent.interrupt();
      agent.stop();
      await until(() => sizes);
      return sizes;
    });
  });
  expect(bytes).toEqual([0, 0]);
});
