import { nearestCode, residualCodes } from '@dyad/core-tensor';
import { constants, range, total, type Input, type Case } from '@dyad/core-tensor/testing';

function search(name: string, x: Input, codebook: Input): Case {
  const [rows, width] = x.shape;
  const [codes] = codebook.shape;
  return {
    name,
    inputs: { x, codebook },
    shape: [rows],
    run: ({ x, codebook }) => nearestCode(x, codebook),
    reference: ({ x, codebook }) =>
      range(rows).map((row) => {
        const distances = range(codes).map((code) =>
          total(width, (i) => (x[row * width + i] - codebook[code * width + i]) ** 2),
        );
        return distances.indexOf(Math.min(...distances));
      }),
  };
}

/** Later codebooks are finer, as trained ones are. */
function stages(rows: number, count: number, codes: number, width: number): Case {
  const finer = (i: number, random: number) =>
    (2 * random - 1) / 2 ** Math.floor(i / (codes * width));
  return {
    name: `${count} stages of ${codes} codes of ${width}`,
    inputs: { x: constants([rows, width]), codebooks: constants([count, codes, width], finer) },
    shape: [rows, count],
    run: ({ x, codebooks }) => residualCodes(x, codebooks),
    reference: ({ x, codebooks }) =>
      range(rows).flatMap((row) => {
        let rest = x.slice(row * width, (row + 1) * width);
        return range(count).map((stage) => {
          const left = range(codes).map((code) =>
            rest.map((value, i) => value - codebooks[(stage * codes + code) * width + i]),
          );
          const distances = left.map((values) => Math.hypot(...values));
          const nearest = distances.indexOf(Math.min(...distances));
          rest = left[nearest];
          return nearest;
        });
      }),
  };
}

const farOut = (_: number, random: number) => 10_000 + random;

export const cases: Case[] = [
  search('few codes', constants([9, 1]), constants([3, 1])),
  search('many codes', constants([35, 33]), constants([261, 33])),
  search('far from the origin', constants([20, 8], farOut), constants([64, 8], farOut)),
  search(
    'distances above a billion',
    constants([2, 1], [1e6, -1e6]),
    constants([3, 1], [0, 1e5, -1e5]),
  ),
  search(
    'the first of equals',
    constants([2, 1], [5, 2]),
    constants([200, 1], (i) => i % 7),
  ),
  stages(7, 3, 5, 3),
  stages(2, 6, 300, 24),
];
