// Step 4: halves a trained checkpoint's size, and puts it in @dyad/starter.
import { readFileSync, writeFileSync } from 'node:fs';
import { decodeCheckpoint, encodeCheckpoint } from '@dyad/core-tensor';
import { DYAPLEX_URL, FLOW_URL } from '@dyad/starter';

const DATA =
  "dyad's rehearsal corpus: motion capture from Microsoft Rocketbox, CMU and ACCAD, tied by rule " +
  'to Harper Valley calls and Piper speech. No recording in it pairs speech with motion.';

const checkpoint = decodeCheckpoint(readFileSync(process.argv[2]));
const place = { dyaplex: DYAPLEX_URL, flow: FLOW_URL }[checkpoint.kind];
if (!place) throw new Error(`The starter has no place for a "${checkpoint.kind}" checkpoint.`);
// The vectors are few, and hold the means on which every pose is built.
const file = encodeCheckpoint(
  { ...checkpoint, data: DATA },
  { floats: (_name, { shape }) => (shape.length > 1 ? 'F16' : 'F32') },
);
writeFileSync(place, file);
