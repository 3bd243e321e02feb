// Checks an operation's cases on both back ends, and times the largest.
import { createDevice } from '@dyad/core-tensor/node';
import { check, sizeOf, time, VARIANTS } from '@dyad/core-tensor/testing';
import { findSoftwareDriver } from './software-adapter.js';

/** @typedef {import('@dyad/core-tensor/testing').Case} Case */
/** @typedef {import('@dyad/core-tensor').DeviceOptions} DeviceOptions */

/** Prints as it goes, and returns how many checks failed. @param {Case[]} cases */
export async function trial(cases) {
  let failures = 0;
  for (const kind of /** @type {const} */ (['wasm', 'webgpu'])) {
    const devices = await openVariants(kind).catch((error) => {
      if (kind === 'wasm') throw error;
      console.log(`${kind}: NOT CHECKED. ${error.message}`);
      console.log("  On Linux, Chromium's software adapter is used if it is installed.");
    });
    if (!devices) continue;
    const { name, software } = devices[0].info;
    console.log(`${kind}: ${name}${software ? ' (software)' : ''}`);
    const before = failures;
    for (const example of cases) {
      const error = await check(devices, example).catch((error) => error);
      if (error) failures++;
      const complaint = compilerComplaint(error);
      if (complaint) {
        // The device takes no more work after it.
        console.log(`  FAIL  ${example.name}: a shader does not compile.\n${complaint}`);
        break;
      }
      console.log(error ? `  FAIL  ${example.name}: ${error.message}` : `  ok    ${example.name}`);
    }
    for (const device of devices) device.dispose();
    if (failures === before) await printTime(kind, cases.reduce(larger));
  }
  return failures;
}

/** Dawn's whole message, which names the shader and shows the line. @param {any} error @returns {string | undefined} */
function compilerComplaint(error) {
  if (!error) return undefined;
  if (!error.message.startsWith('Error while parsing WGSL')) return compilerComplaint(error.cause);
  return error.message.trim().replace(/\n+/g, '\n').replace(/^/gm, '        ');
}

/** @param {keyof typeof VARIANTS} kind */
async function openVariants(kind) {
  const devices = [];
  for (const variant of VARIANTS[kind])
    devices.push(await open({ kind, guards: true, ...variant }));
  return devices;
}

/** A machine with no GPU may have a software adapter that Vulkan does not list. @param {DeviceOptions} options */
function open(options) {
  return createDevice(options).catch((error) => {
    const driver = findSoftwareDriver();
    if (!driver) throw error;
    process.env.VK_ICD_FILENAMES = driver;
    return createDevice(options);
  });
}

/** @param {Case} example */
const size = ({ inputs }) =>
  Object.values(inputs).reduce((sum, { shape }) => sum + sizeOf(shape), 0);
/** @param {Case} a @param {Case} b */
const larger = (a, b) => (size(b) > size(a) ? b : a);

/** @param {DeviceOptions['kind']} kind @param {Case} example */
async function printTime(kind, example) {
  const device = await createDevice({ kind });
  const { forward, withGradients, reference } = await time(device, example);
  device.dispose();
  const speed = `${(reference / forward).toFixed(1)} times as fast as the reference`;
  const training = withGradients ? `; ${withGradients.toFixed(3)} ms with gradients` : '';
  console.log(`  time  ${example.name}: ${forward.toFixed(3)} ms, ${speed}${training}`);
}
