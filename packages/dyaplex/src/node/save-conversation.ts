import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { conversationFiles, type Talker } from '../converse.js';

/** Writes a conversation folder. Files are written under temporary names, and others there are left alone. */
export async function saveConversation(
  folder: string,
  conversation: Record<'a' | 'b', Talker>,
  { force = false }: { force?: boolean } = {},
): Promise<void> {
  const files = conversationFiles(conversation);
  const names = Object.keys(files);
  const taken = !force && names.find((name) => existsSync(join(folder, name)));
  if (taken) {
    throw new Error(
      `${join(folder, taken)} exists; pass \`force: true\` to replace it, or choose another folder.`,
    );
  }
  await mkdir(folder, { recursive: true });
  const staging = await mkdtemp(join(folder, '.partial-'));
  try {
    for (const name of names) await writeFile(join(staging, name), files[name]);
    for (const name of names) await rename(join(staging, name), join(folder, name));
  } finally {
    await rm(staging, { recursive: true });
  }
}
