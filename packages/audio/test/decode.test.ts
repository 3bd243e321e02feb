import { readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { encodePcm16, encodeWav, resample, wavHeader } from '@dyad/audio';
import { decodeAudio } from '@dyad/audio/decode';
import { openAudio, readAudio } from '@dyad/audio/node';
import { expectClose, needs, withPage } from '@dyad/testing';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ffmpeg, scratch } from './files.js';
import { cut, errorLevel, mix, noise, voice } from './signals.js';

const { folder, save, convert } = scratch();
const left = mix([voice(120, 4, [[0, 3]]), 0], [noise(96000), -50]);
const right = voice(210, 4, [[1, 4]]);
const wav = encodeWav([left, right]);
const source = save('source.wav', wav);

/** The left channel as ffmpeg decodes it. */
function ffmpegLeft(path: string) {
  const bytes = ffmpeg('-i', path, '-af', 'aformat=flt,pan=mono|c0=c0', '-f', 'f32le', '-');
  return new Float32Array(Uint8Array.from(bytes).buffer);
}

function patched(bytes: Uint8Array, offset: number, value: number) {
  const copy = Buffer.from(bytes);
  copy.writeUInt32LE(value, offset);
  return copy;
}

describe('WAV', () => {
  test('comes back as written, to half a step', async () => {
    const { sampleRate, channels } = await decodeAudio(wav);
    expect(sampleRate).toBe(24000);
    expectClose(channels[0], left, 2 ** -16);
    expectClose(channels[1], right, 2 ** -16);
  });

  test('written in pieces equals the whole', () => {
    const pieces = cut(left, [1000, 7]).map((chunk) => encodePcm16([chunk]));
    expect(Buffer.concat([wavHeader(left.length), ...pieces]).equals(encodeWav([left]))).toBe(true);
  });

  test('clips instead of wrapping round', async () => {
    const { channels } = await decodeAudio(encodeWav([Float32Array.of(1, 3, -3)]));
    expect([...channels[0]]).toEqual([32767 / 32768, 32767 / 32768, -1]);
  });

  test.for([0, 0x7ffff000, 0x7fffffff, 0xffffffff])(
    'reads on past a stand-in size of %i',
    async (size) => {
      const { channels } = await decodeAudio(patched(patched(wav, 4, size), 40, size));
      expectClose(channels[1], right, 2 ** -16);
    },
  );

  test('skips other chunks, of odd length too', async () => {
    const note = Buffer.from('note\x03\0\0\0abc\0', 'latin1');
    const file = Buffer.concat([wav.subarray(0, 36), note, wav.subarray(36), note]);
    expectClose((await decodeAudio(file)).channels[0], left, 2 ** -16);
  });

  test('cut anywhere is refused', async () => {
    const length = fc.oneof(
      fc.integer({ min: 12, max: 50 }),
      fc.integer({ min: 50, max: wav.length - 1 }),
    );
    await fc.assert(
      fc.asyncProperty(length, async (length) => {
        await expect(decodeAudio(wav.subarray(0, length))).rejects.toThrow('cut short');
      }),
      { seed: 1 },
    );
  });
});

describe('without the help of ffmpeg', () => {
  test.for([
    ...['u8', 's16le', 's24le', 's32le', 'f32le', 'f64le', 'mulaw', 'alaw'].map((type) => [
      `${type}.wav`,
      `-c:a pcm_${type} -ar 11025`,
    ]),
    ['long.wav', '-rf64 always'],
    ['16.flac', ''],
    ['tiny-frames.flac', '-frame_size 16'],
    ['24.flac', '-sample_fmt s32 -ar 96000 -ac 1'],
    ['vbr.mp3', '-ar 44100 -q:a 2'],
    ['mono.mp3', '-ar 8000 -ac 1'],
    ['vorbis.ogg', '-c:a libvorbis'],
    ['speech.opus', ''],
  ])('%s decodes as ffmpeg decodes it', async ([name, options], context) => {
    needs(context, 'ffmpeg');
    const path = convert(source, name, options);
    const { sampleRate, channels } = await decodeAudio(new Blob([readFileSync(path)]));
    expect(channels).toHaveLength(options.includes('-ac 1') ? 1 : 2);
    expect(channels[0]).toHaveLength(4 * sampleRate);
    const expected = ffmpegLeft(path).subarray(0, 4 * sampleRate);
    expect(errorLevel(channels[0], expected)).toBeLessThan(name.endsWith('opus') ? -30 : -70);
    expect((await openAudio(path)).duration).toBeCloseTo(4, 0);
  });

  test.for(['wav', 'flac', 'mp3', 'ogg', 'opus'])(
    '%s written to a pipe is read',
    async (format, context) => {
      needs(context, 'ffmpeg');
      const { channels } = await decodeAudio(ffmpeg('-i', source, '-f', format, '-'), 24000);
      expect(Math.abs(channels[0].length - left.length)).toBeLessThan(2400);
    },
  );

  test.for(['mp3', 'ogg', 'opus'])('two joined %s files are both read', async (format, context) => {
    needs(context, 'ffmpeg');
    const bytes = readFileSync(convert(source, `part.${format}`));
    const { channels } = await decodeAudio(Buffer.concat([bytes, bytes]), 24000);
    expect(Math.abs(channels[0].length - 2 * left.length)).toBeLessThan(4800);
  });

  test.for(['mp3', 'flac'])(
    '%s with cover art and a trailing tag is read',
    async (format, context) => {
      needs(context, 'ffmpeg');
      const art = '-f lavfi -i testsrc=d=1:r=1 -map 0 -map 1 -c:v png -disposition:v attached_pic';
      const bytes = readFileSync(convert(source, `art.${format}`, art));
      const tagged = Buffer.concat([bytes, Buffer.from('TAGA talk'.padEnd(128, '\0'))]);
      expect((await decodeAudio(tagged)).channels[0]).toHaveLength(left.length);
    },
  );

  test('Chromium decodes the same samples as Node', async (context) => {
    needs(context, 'ffmpeg');
    needs(context, 'browser');
    const names = ['page.wav', 'page.flac', 'page.mp3', 'page.ogg', 'page.opus'];
    const files = Object.fromEntries(
      names.map((name) => [name, readFileSync(convert(source, name))]),
    );
    await withPage(join(import.meta.dirname, '../src/decode.ts'), files, async (page) => {
      for (const name of names) {
        const samples = await page.evaluate<number[]>(`fetch('${name}')
          .then((response) => response.blob())
          .then((blob) => entry.decodeAudio(blob))
          .then((clip) => [...clip.channels[1].subarray(-4000)])`);
        expectClose(samples, (await decodeAudio(files[name])).channels[1].subarray(-4000), 1e-6);
      }
    });
  });
});

describe('files', () => {
  test('are known by content and resampled to 24 kHz', async () => {
    const path = save('really-wav.MP3', encodeWav([resample(right, 24000, 44100)], 44100));
    expect(errorLevel((await readAudio(path)).channels[0], right)).toBeLessThan(-60);
  });

  test.for([
    ['talk.m4a', ''],
    ['talk.aiff', ''],
    ['talk.webm', ''],
    ['flac.oga', ''],
    ['adpcm.wav', '-c:a adpcm_ms'],
    ['video.mp4', '-f lavfi -i color=s=32x32:d=4:r=5'],
  ])('%s is read through ffmpeg', async ([name, options], context) => {
    needs(context, 'ffmpeg');
    const path = convert(source, name, options);
    expect((await openAudio(path)).duration).toBeCloseTo(4, 0);
    const { channels } = await readAudio(path);
    expect(errorLevel(channels[0], left)).toBeLessThan(-12);
    expect(errorLevel(channels[1], right)).toBeLessThan(-12);
  });

  test.for([
    ['starts after the picture', 0],
    ['drops out', 2],
  ] as const)('sound that %s stays in time', async ([, from], context) => {
    needs(context, 'ffmpeg');
    const picture = '-f lavfi -i color=s=32x32:d=5:r=5';
    const delay = `-af asetpts='PTS+gte(T,${from})*0.5/TB' -c:a pcm_s16le`;
    const path = convert(source, `from-${from}.mkv`, `${picture} ${delay}`);
    expect((await readAudio(path)).channels[0].length / 24_000).toBeCloseTo(4.5, 2);
  });

  test('sound that changes its channels midway goes straight on', async (context) => {
    needs(context, 'ffmpeg');
    const parts = [1, 2].map((count) => convert(source, `${count}.aac`, `-ac ${count}`));
    const path = save('joined.aac', Buffer.concat(parts.map((part) => readFileSync(part))));
    expect((await readAudio(path)).channels[0].length / 24_000).toBeCloseTo(8, 0);
  });

  test.for(['ogg', 'opus', 'webm'])(
    'a piece of %s from the sixth hour of a recording has its own length',
    async (type, context) => {
      needs(context, 'ffmpeg');
      const path = convert(source, `piece.${type}`, '-output_ts_offset 20000');
      expect((await readAudio(path)).channels[0].length / 24_000).toBeCloseTo(4, 1);
      expect((await openAudio(path)).duration ?? 4).toBeCloseTo(4, 0);
    },
  );

  test.for(['-y', 'concat:talk.m4a', "it's 100%d; (a) $b.m4a"])(
    '%s is only a name',
    async (name, context) => {
      needs(context, 'ffmpeg');
      save(name, readFileSync(convert(source, 'right.m4a', '-af pan=mono|c0=c1')));
      const before = process.cwd();
      process.chdir(folder);
      onTestFinished(() => process.chdir(before));
      expect(errorLevel((await readAudio(name)).channels[0], right)).toBeLessThan(-12);
    },
  );

  test('a playlist is not followed', async (context) => {
    needs(context, 'ffmpeg');
    const path = save('list.m4a', 'ffconcat version 1.0\nfile source.wav\n');
    await expect(readAudio(path)).rejects.toThrow('not an audio file');
  });

  test('a reader may stop early and start again', async (context) => {
    needs(context, 'ffmpeg');
    const { chunks } = await openAudio(convert(source, 'again.aiff'));
    for (let pass = 0; pass < 2; pass++) {
      for await (const [samples] of chunks) {
        expectClose(samples, left.subarray(0, samples.length), 2 ** -15);
        break;
      }
    }
  });
});

describe('mistakes get one line', () => {
  const floats = (...values: number[]) => {
    const header = Buffer.from(wavHeader(2 * values.length));
    header.writeUInt16LE(3, 20);
    header.writeUInt16LE(4, 32);
    header.writeUInt16LE(32, 34);
    return Buffer.concat([header, new Uint8Array(Float32Array.from(values).buffer)]);
  };

  test.for<[string, string, RegExp]>([
    ['no bytes', save('empty.wav', ''), /^The file is empty.*$/],
    ['no samples', save('header.wav', wavHeader(0)), /^The file is empty.*$/],
    ['NaN', save('nan.wav', floats(0.5, NaN)), /^.*NaN or infinite samples.*$/],
    ['no rate', save('rate.wav', patched(wav, 24, 0)), /^A sample rate of 0 Hz.*$/],
    ['a folder', folder, /^This is a folder.*$/],
    ['no file', join(folder, 'absent.wav'), /^There is no such file.*$/],
  ])('%s', async ([, path, message]) => {
    await expect(readAudio(path)).rejects.toThrow(message);
  });

  test.for(['flac', 'mp3', 'ogg', 'opus', 'm4a', 'fast.m4a', 'webm'])(
    'half of a %s',
    async (type, context) => {
      needs(context, 'ffmpeg');
      const options = type.startsWith('fast') ? '-movflags faststart' : '';
      const bytes = readFileSync(convert(source, `whole.${type}`, options));
      const path = save(`half.${type}`, bytes.subarray(0, bytes.length / 2));
      await expect(readAudio(path)).rejects.toThrow(/^The audio file is cut short.*$/);
    },
  );

  test.for(['txt', 'wav', 'mp3', 'flac', 'm4a'])('text named .%s', async (type, context) => {
    needs(context, 'ffmpeg');
    const path = save(`text.${type}`, 'Minutes of the meeting\n'.repeat(200));
    await expect(readAudio(path)).rejects.toThrow(/^This is not an audio file.*$/);
  });

  test('a silent film', async (context) => {
    needs(context, 'ffmpeg');
    const path = convert(source, 'film.mp4', '-f lavfi -i color=s=32x32:d=1:r=5 -an');
    await expect(readAudio(path)).rejects.toThrow('no sound track');
  });

  test('no ffmpeg', async () => {
    vi.stubEnv('PATH', folder);
    onTestFinished(() => void vi.unstubAllEnvs());
    await expect(readAudio(save('unknown.m4a', 'unknown'))).rejects.toThrow(/^.*install ffmpeg.*$/);
  });

  test('over four hours, before anything is decoded', async () => {
    const frames = 5 * 3600 * 1000;
    const path = save('long.wav', wavHeader(frames, 1, 1000));
    truncateSync(path, 44 + 2 * frames);
    await expect(openAudio(path)).rejects.toThrow('longer than 4 hours');
  });
});
