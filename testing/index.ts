export { launchChromium, withPage } from './browser.js';
export { expectClose } from './close.js';
export { needs, testData } from './needs.js';
export { babble, noise, seeded } from './seeded.js';
