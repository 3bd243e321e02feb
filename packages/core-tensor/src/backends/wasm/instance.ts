export type Export = (...args: number[]) => void;

/** Each thread has an instance of its own, which differs only in where its scratch lies. */
export const importsOf = (memory: WebAssembly.Memory, scratch: number): WebAssembly.Imports => ({
  env: { memory },
  'scratch.as': { base: scratch },
});
