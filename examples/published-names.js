// The lint rule that an example can be copied out of the repository: it imports only its own files,
// Node's modules, what its package.json depends on, and of dyad's packages only their `exports`.
import { readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';

const examples = import.meta.dirname;

/** @param {string} folder */
const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

/** @param {string} specifier @param {string} file */
function isPublished(specifier, file) {
  const example = join(examples, relative(examples, file).split(sep)[0]);
  if (specifier.startsWith('node:')) return true;
  if (specifier.startsWith('.')) return join(dirname(file), specifier).startsWith(example + sep);
  const [, name = '', entry] = /^((?:@[^/]+\/)?[^/]+)(.*)/.exec(specifier) ?? [];
  if (!Object.hasOwn(manifestIn(example).dependencies, name)) return false;
  if (!name.startsWith('@dyad/')) return true;
  const manifest = manifestIn(join(examples, '../packages', name.slice('@dyad/'.length)));
  return !manifest.private && `.${entry}` in manifest.exports;
}

/** @type {import('eslint').Rule.RuleModule} */
const rule = {
  create: (context) => ({
    /** @param {import('estree').Literal} node */
    ':matches(ImportDeclaration, ImportExpression, ExportAllDeclaration, ExportNamedDeclaration) > Literal.source'(
      node,
    ) {
      if (isPublished(String(node.value), context.filename)) return;
      const message = `${node.raw} is neither this example's file nor a published name among its dependencies.`;
      context.report({ node, message });
    },
  }),
};

/** @type {import('eslint').Linter.Config} */
export const publishedNamesOnly = {
  files: ['examples/*/**/*.{js,ts}'],
  ignores: ['examples/test/**'],
  plugins: { examples: { rules: { 'published-names': rule } } },
  rules: { 'examples/published-names': 'error' },
};
