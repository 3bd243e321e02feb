// Up to version 7, Vite's dev server copies a dependency's code into its cache, away from the assets
// that `import.meta.url` should lead to. It leaves alone a package whose entry is a .jsx file.
export * from './dist/index.js';
