// The flags that choose a speech tower and its weights.
import { PRECISIONS, type Precision } from '@dyad/core-tensor';
import { Option } from 'commander';

export const TOWER_NAMES = ['prosody', 'mimi', 'personaplex', 'moshi'] as const;

export interface SpeechFlags {
  speechTower?: string;
  /** Each as it was typed: a folder or a hub id, perhaps after a tower's name and a colon. */
  speechWeights?: string[];
  speechPrecision?: Precision;
  otherSpeechWeights?: boolean;
}

const SPEECH_GROUP = 'For the speech tower:';

const towerOption = (): Option =>
  new Option('--speech-tower <name>', "what hears the speech, in place of the configuration's")
    .choices(TOWER_NAMES)
    .helpGroup(SPEECH_GROUP);

export const weightsOptions = (): Option[] =>
  [
    new Option(
      '--speech-weights <dir|hub id>',
      "its files (default: those that the model names, or else the tower's published ones)",
    ).argParser((text, earlier: string[] = []) => [...earlier, text]),
    new Option(
      '--speech-precision <kind>',
      'how its weights are held on the device (default: as the model names)',
    ).choices(PRECISIONS),
  ].map((option) => option.helpGroup(SPEECH_GROUP));

/** For the commands that make training data. */
export const speechOptions = (): Option[] => [towerOption(), ...weightsOptions()];

/** For the commands that play a checkpoint. */
export const otherWeightsOption = (): Option =>
  new Option(
    '--other-speech-weights',
    'accept files that are not the very ones that the model was trained with',
  ).helpGroup(SPEECH_GROUP);

export const wordsOptions = (): Option[] =>
  [
    new Option('--words <tsv>', "B's words for personaplex, a line each: start, end, word"),
    new Option('--words-a <tsv>', "A's words, for a flow model"),
  ].map((option) => option.helpGroup(SPEECH_GROUP));

/** One that names this tower, as `mimi:folder` does, goes before one that names none. */
export function weightsFor(tower: string, { speechWeights = [] }: SpeechFlags): string | undefined {
  const named = (text: string): string | undefined =>
    TOWER_NAMES.find((name) => text.toLowerCase().startsWith(`${name}:`));
  const own = speechWeights.findLast((text) => named(text) === tower);
  return own?.slice(tower.length + 1) ?? speechWeights.findLast((text) => !named(text));
}
