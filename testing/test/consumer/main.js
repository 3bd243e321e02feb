import { readFile } from 'node:fs/promises';
import './entries.js';
import { use } from './use.js';

const found = await use((file) => readFile(file instanceof URL ? file : `public/${file}`));
console.log(JSON.stringify(found));
