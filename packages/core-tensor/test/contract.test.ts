// What every operation is held to.
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { createDevice, detach, mul } from '@dyad/core-tensor';
import { check, floats, type Case } from '@dyad/core-tensor/testing';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { activation } from '../src/generated/routines.js';

const ops = new URL('../src/ops/', import.meta.url);

test('each operation has its host code, a shader, a WASM routine and cases', () => {
  const folders = readdirSync(ops).filter((name) => name !== 'shared');
  expect(folders).toContain('matmul');
  for (const name of folders) {
    const sources = ['ts', 'cases.ts', 'as.ts'].map((extension) => `${name}.${extension}`);
    expect(readdirSync(new URL(name, ops))).toEqual(
      expect.arrayContaining([...sources, expect.stringMatching(/\.wgsl$/)]),
    );
  }
});

test('an input without a gradient rule is a type error', () => {
  const file = fileURLToPath(new URL('fixtures/missing-rule.ts', import.meta.url));
  const program = ts.createProgram([file], {
    strict: true,
    module: ts.ModuleKind.NodeNext,
    lib: ['lib.es2023.d.ts'],
    types: [],
  });
  const errors = program
    .getSemanticDiagnostics(program.getSourceFile(file))
    .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'));
  expect(errors).toEqual([expect.stringContaining("Property 'b' is missing")]);
});

test('the harness rejects right values with a wrong gradient', async () => {
  const square: Case = {
    name: 'half of the gradient is lost',
    inputs: { x: floats([40]) },
    shape: [40],
    run: ({ x }) => mul(x, detach(x)),
    reference: ({ x }) => x.map((value) => value * value),
  };
  await expect(check(await createDevice({ kind: 'wasm' }), square)).rejects.toThrow(
    /gradient of x/,
  );
});

test('with guards, a kernel that is not given one of its arguments names it', async () => {
  const device = await createDevice({ kind: 'wasm', guards: true });
  const args = { x: device.zeros([4]), out: device.zeros([4]), length: 4, kind: 0 };
  expect(() => device.launch(activation, args, 1)).toThrow('activation takes "size"');
});
