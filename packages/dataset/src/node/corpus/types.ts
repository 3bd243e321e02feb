// What `openCorpus` gives, whichever layout is on disk.
import type { Interval } from '@dyad/audio';
import type { Motion, NumberArray } from '@dyad/smplx';
import type { Conversation } from '../../conversation.js';
import type { MotionFileOptions } from '../motion-files.js';

export type CorpusLayout = 'seamless' | 'beat2' | 'genea' | 'folders';

export interface Corpus {
  layout: CorpusLayout;
  /** Those that have all their files, sorted by name. What is in the files shows on reading. */
  pairs: Pair[];
  /** Recordings whose partner is not here. Each is among the problems too. */
  unpaired: Recording[];
  /** What the names of the files show. `checkCorpus` adds what their contents do. */
  problems: Problem[];
}

export interface Problem {
  /** A recording, a pair, or a file's path within the corpus. */
  id: string;
  /** One line, with the remedy if there is one. */
  reason: string;
  /** After an error something is left out. After a warning it is still used. */
  severity: 'error' | 'warning';
}

/** What a pair can be chosen by. Each is absent where the corpus does not say. */
export interface PairMetadata {
  /** `train`, `dev` or `test`, whatever the corpus calls them; BEAT2 also has `additional`. */
  split?: string;
  /** `improvised` or `naturalistic`. */
  label?: string;
  /** Seamless's recording site, `V00` to `V03`. */
  vendor?: string;
  /** `stranger` or `familiar`. */
  relationship?: string;
  /** Such as `friends` or `coworkers`. */
  relationshipDetail?: string;
  /** `ipc_conversation`, `grounded_gesture`, `collaborative_storytelling` or `charades`. */
  interactionType?: string;
}

/** A pair is kept if, for each filter given, it has one of the values, in any letter case. */
export type CorpusFilters = { [Key in keyof PairMetadata]?: string | readonly string[] };

export interface Pair extends PairMetadata {
  /** Unique in the corpus, and fit for a file's name. */
  name: string;
  /** The partner. BEAT2 has none. */
  a?: Recording;
  /** The agent. */
  b: Recording;
  /** Where a conversation folder is. */
  folder?: string;
  /** The pair's row of Seamless's `interactions.csv`, by column. */
  prompt?: Record<string, string>;
  /**
   * Both people, upright, at their true frame rate, over the time that all tracks share. Frames
   * that the tracker lost are marked in `motion.valid`. An absent partner is silent and has no
   * valid frame. Throws a `RecordingError` if the pair cannot be used.
   */
  read(options?: ReadOptions): Promise<Conversation>;
  /**
   * Throws and warns as `read` does, and also for a landscape or rotated video and damaged notes.
   * It keeps no audio. If both recordings fail, it throws an `AggregateError` of the two.
   */
  check(options?: ReadOptions): Promise<PairFacts>;
}

export interface PairFacts {
  /** How long all tracks last together. */
  seconds: number;
  /** Of each person's motion. */
  frameRates: number[];
  /** The share of those seconds in which the tracker saw the body, over both people. */
  validShare: number;
}

export interface ReadOptions extends MotionFileOptions {
  /** Told what is odd about a pair that can still be used. */
  onWarning?: (problem: Problem) => void;
}

/** One person's side of a pair. Nothing is read until it is asked for, and nothing is kept. */
export interface Recording {
  id: string;
  /** Unique in the corpus, where it says who is who. */
  participant?: string;
  /** The person's row of Seamless's `participants.csv`, less the scores that are undisclosed. */
  personality?: Record<string, number>;
  /** The files on disk that hold it, which may be archives. */
  paths: string[];
  /** Whole, at its true frame rate. */
  motion(options?: ReadOptions): Promise<Motion>;
  /** Whole, mono, at 24 kHz. An empty file has no samples. */
  audio(): Promise<Float32Array>;
  /** From the header of the video, if that is here and can be read. */
  video(): Promise<VideoFacts | undefined>;
  /** Nothing if the corpus has none for this recording, as with the next two. */
  transcript(): Promise<Utterance[] | undefined>;
  voiceActivity(): Promise<Interval[] | undefined>;
  /** By kind, such as `3P-V`. A kind that nobody annotated is absent, which an empty list is not. */
  annotations(): Promise<Record<string, Annotation[]>>;
  /** Those of these arrays that the `.npz` has, such as `movement:FAUValue`, as they are stored. */
  features(keys: readonly string[]): Promise<Record<string, NumberArray>>;
}

export interface VideoFacts {
  /** In pixels, as stored. */
  width: number;
  height: number;
  /** Degrees by which a player turns the picture. */
  rotation: number;
  frames: number;
  /** On average. */
  fps: number;
}

/** Times are seconds from the start of the recording. */
export interface Utterance extends Interval {
  text: string;
  words: Word[];
}

/** An aligner gives no times to some words, such as numerals. */
export interface Word extends Partial<Interval> {
  text: string;
  score?: number;
}

export interface Annotation extends Interval {
  text: string;
}
