/** The folder of the built page. Its links are relative, so it can be served under any path. */
export const STUDIO_URL: URL = new URL('../dist/site/', import.meta.url);
