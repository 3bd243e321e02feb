/** Such as 1:04.2. */
export function clock(seconds: number): string {
  const tenths = Math.floor(10 * seconds + 1e-6);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, '0')}`;
}

export const percent = (share: number): string => `${100 * share}%`;
