/** By MediaPipe's indices: a face, shoulders, elbows, wrists and hips, with the left arm raised. */
const SEEN = {
  0: [0, -0.62, -0.1],
  2: [0.03, -0.66, -0.08],
  5: [-0.03, -0.66, -0.08],
  7: [0.08, -0.64, 0],
  8: [-0.08, -0.64, 0],
  11: [0.18, -0.48, 0],
  12: [-0.18, -0.48, 0],
  13: [0.28, -0.72, 0],
  14: [-0.2, -0.22, 0],
  15: [0.3, -0.97, -0.03],
  16: [-0.2, 0.03, -0.03],
  23: [0.1, 0, 0],
  24: [-0.1, 0, 0],
};

/** A module in MediaPipe's place. Like the real one it reports its use, here to `collector`. */
export function mediaPipeDouble(collector) {
  const pose = Array.from({ length: 33 }, (_, i) => {
    const [x, y, z] = SEEN[i] ?? [0, 0, 0];
    return { x, y, z, visibility: i in SEEN ? 1 : 0 };
  });
  return `export const PoseLandmarker = {
    async createFromOptions({ wasmBinaryPath }, { baseOptions }) {
      if (new TextDecoder().decode(baseOptions.modelAssetBuffer) !== 'a model') throw new Error();
      if (!(await fetch(wasmBinaryPath, { method: 'HEAD' })).ok) throw new Error();
      await fetch('${collector}/log', { method: 'POST', mode: 'no-cors' }).catch(() => {});
      return { detectForVideo: ({ width }) => ({ worldLandmarks: width ? [${JSON.stringify(pose)}] : [] }) };
    },
  };`;
}
