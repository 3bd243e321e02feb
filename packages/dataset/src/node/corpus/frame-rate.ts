// A motion's true frame rate, from how long its sound lasts.

export const NTSC = 30_000 / 1001;
/** A tracker gives up to this many frames more or fewer than its video has. */
const SPARE_FRAMES = 5;
const CAMERA_RATES = [24, 25, NTSC, 30, 48_000 / 1001, 48, 50, 2 * NTSC, 60];

const nearest = (rates: readonly number[], fps: number): number =>
  rates.reduce((best, rate) => (Math.abs(rate - fps) < Math.abs(best - fps) ? rate : best));

/**
 * The one of `rates` at which the frames last `seconds`, if any does. A short clip cannot tell 30
 * from 29.97: it is 30 if that fits to a frame, and else `usual` if that fits at all.
 */
export function fittingRate(
  frames: number,
  seconds: number,
  rates: readonly number[],
  usual = 30,
): number | undefined {
  const miss = (rate: number): number => Math.abs(frames - rate * seconds);
  const best = nearest(rates, frames / seconds);
  const isNear = (rate: number): boolean => Math.abs(best / rate - 1) < 0.002;
  if (isNear(30) && miss(30) <= 1) return 30;
  return [isNear(usual) ? usual : best, best].find((rate) => miss(rate) <= SPARE_FRAMES);
}

export interface RateClues {
  frames: number;
  vendor: string;
  /** How long the person's own sound lasts, and the partner's. 0 where there is none. */
  seconds: [own: number, partner: number];
  video?: { frames: number; fps: number };
}

/** Seamless stores no rate: its rows follow the video, which is not always at 30. */
export function seamlessRate({ frames, vendor, seconds, video }: RateClues): number | undefined {
  if (video && Math.abs(video.frames - frames) <= SPARE_FRAMES) {
    const rate = nearest(CAMERA_RATES, video.fps);
    return Math.abs(video.fps / rate - 1) < 2e-4 ? rate : video.fps;
  }
  const usual = vendor === 'V03' ? NTSC : 30;
  const heard = seconds.filter((duration) => duration > 0);
  const fits = heard.flatMap((time) => fittingRate(frames, time, CAMERA_RATES, usual) ?? []);
  // Sound that was cut short may fit a higher rate by chance.
  if (fits.length > 0) return fits[0] > 30 ? nearest(fits, 30) : fits[0];
  if (vendor === 'V00' || vendor === 'V02' || heard.length === 0) return usual;

  const measured = frames / Math.max(...heard);
  const rate = nearest(CAMERA_RATES, measured);
  if (Math.abs(measured / rate - 1) < 0.01) return Math.abs(rate - usual) < 0.1 ? usual : rate;
  // Some of V01's cameras ran at an uneven rate. Two sounds that agree vouch for its average.
  const isVouchedFor = vendor === 'V01' && Math.abs(seconds[0] - seconds[1]) < 0.1;
  return isVouchedFor && measured > 20 && measured < 61 ? measured : undefined;
}
