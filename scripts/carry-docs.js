// A tarball has no repository around it, so it carries the pages that its README leads to.
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, extname, join, relative, resolve, sep } from 'node:path';
import { ROOT } from './workspace.js';

/** Code is matched too, so that what looks like a link inside it is passed over. */
const CODE_OR_LINK = /```[^]*?```|`[^`]*`|(!?)\[([^\]]*)\]\((?!\w+:|#)([^)#]+)(#[^)]*)?\)/g;
const PICTURES = ['.png', '.jpg', '.webp', '.gif', '.svg'];

/**
 * Writes a package's README into its unpacked tarball, and what it links to, however indirectly,
 * into `docs/` there. A link to anything but a page or a picture becomes plain text.
 * @param {string} folder
 * @param {string} unpacked
 */
export function carryDocs(folder, unpacked) {
  const readme = join(folder, 'README.md');
  /** From a file's place in the checkout to its place in the tarball. */
  const places = new Map([
    [readme, join(unpacked, 'README.md')],
    [join(ROOT, 'LICENSE'), join(unpacked, 'LICENSE')],
    [join(ROOT, 'NOTICE'), join(unpacked, 'NOTICE')],
  ]);

  /** @param {string} path */
  function carry(path) {
    const file = extname(path) || places.has(path) ? path : join(path, 'README.md');
    if (!places.has(file) && ['.md', ...PICTURES].includes(extname(file)) && existsSync(file)) {
      places.set(file, join(unpacked, 'docs', relative(ROOT, file).replace(/^docs[\\/]/, '')));
    }
    return places.get(file);
  }

  // The map grows while it is read, until no page leads anywhere new.
  for (const [file, place] of places) {
    if (extname(file) !== '.md') {
      cpSync(file, place);
      continue;
    }
    const page = readFileSync(file, 'utf8').replace(
      CODE_OR_LINK,
      (code, mark, text, path, anchor = '') => {
        if (!path) return code;
        const target = carry(resolve(dirname(file), path));
        if (!target) return text;
        const link = relative(dirname(place), target).replaceAll(sep, '/');
        return `${mark}[${text}](${link}${anchor})`;
      },
    );
    mkdirSync(dirname(place), { recursive: true });
    writeFileSync(place, page);
  }
}
