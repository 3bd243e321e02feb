const ADVICE: Record<string, ((device: string) => string) | undefined> = {
  NotAllowedError: (device) =>
    `The ${device} is blocked for this page. Allow it from the icon beside the address, and try again.`,
  NotFoundError: (device) => `No ${device} was found. Plug one in, and try again.`,
  NotReadableError: (device) =>
    `The ${device} could not be opened. Close other programs that use it, and try again.`,
};

/** Turns a refusal by `getUserMedia` into its cause and remedy. */
export const explaining =
  (device: 'microphone' | 'camera') =>
  (cause: Error): never => {
    const advice = ADVICE[cause.name]?.(device);
    throw advice ? new Error(advice, { cause }) : cause;
  };
