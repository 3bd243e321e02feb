import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import Slugger from 'github-slugger';
import { marked } from 'marked';

function tokensOf(page) {
  const tokens = [];
  marked.walkTokens(marked.lexer(readFileSync(page, 'utf8')), (token) => void tokens.push(token));
  return tokens;
}

function anchorsOf(page) {
  const slugger = new Slugger();
  return tokensOf(page)
    .filter(({ type }) => type === 'heading')
    .map(({ text }) => slugger.slug(text));
}

/** Where a Markdown page's links and pictures lead, other than to the web. */
export function linksOf(page) {
  return tokensOf(page)
    .flatMap(({ type, href, raw }) => {
      if (type === 'html') return raw.match(/(?<=(src|href)=")[^"]+/g) ?? [];
      return type === 'link' || type === 'image' ? href : [];
    })
    .filter((link) => !/^\w+:/.test(link));
}

/** Those that lead out of `folder`, to no file or to no heading. */
export function brokenLinks(folder, paths) {
  function works(page, link) {
    const [path, anchor] = link.split('#');
    const target = path ? resolve(dirname(page), decodeURI(path)) : page;
    if (!`${target}${sep}`.startsWith(join(folder, sep)) || !existsSync(target)) return false;
    const file = statSync(target).isDirectory() ? join(target, 'README.md') : target;
    return !anchor || !file.endsWith('.md') || anchorsOf(file).includes(anchor);
  }
  return paths
    .filter((path) => path.endsWith('.md'))
    .flatMap((path) => {
      const page = join(folder, path);
      return linksOf(page)
        .filter((link) => !works(page, link))
        .map((link) => `${path}: ${link}`);
    });
}
