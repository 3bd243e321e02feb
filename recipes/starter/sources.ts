/** Piper voices. A held-out voice and its lines never appear in training. */
export const VOICES = [
  { name: 'en_US-ljspeech-medium', linesPerPace: 90, heldOut: false },
  { name: 'en_US-john-medium', linesPerPace: 90, heldOut: false },
  { name: 'en_GB-cori-high', linesPerPace: 15, heldOut: true },
];

/** Harper Valley calls whose six speakers, by the corpus's own metadata, are in no other call. */
export const HELD_OUT_CALLS = ['01cefd6f5c044a6f', '01f7ec3700424bc0', '3a20358e1bfc4a17'];

// Motion clips, by file name. A name that ends in `_` stands for every clip that starts with it.

/** Their mean, with its mirror image, is the stance from which every pose is measured. */
export const STANDING_CLIPS = ['f_idle_breathe_02', 'm_idle_breathe_02', 'm_idle_neutral_01'];

/** Cut into strokes. The weight says how well a clip suits a calm conversation. */
export const TALKING_CLIPS: Record<string, number> = {
  f_gestic_presentation_: 2,
  m_gestic_presentation_: 2,
  f_trolley_talk: 2,
  f_umbrella_talk_: 2,
  Female1_D3_ConversationGestures: 1.5,
  '18_08': 1,
  '19_08': 1,
  '138_': 0.5,
  '18_10': 0.3,
  '18_11': 0.3,
  '19_10': 0.3,
  '19_11': 0.3,
  '80_48': 0.3,
};

/** The sway of a person standing and attending, under everything else. */
export const LISTENING_CLIPS = [
  'f_gestic_listen_neutral_',
  'f_hold_bag_listen',
  'f_trolley_listen',
  'm_gestic_listen_accept_05',
  'm_idle_nervous_03',
  'Female1_A02_Sway',
];

/** The few clips with live fingers, which every stroke borrows. */
export const FINGER_CLIPS = ['f_gestic_presentation_', 'm_gestic_presentation_'];

/** Recorded gestures of which no model has seen any part, with the seconds that hold the stroke. */
export const UNSEEN_GESTURES: Record<string, [number, number]> = {
  f_wave_01: [1.3, 2.5],
  m_wave_02: [1, 3],
  m_gestic_shrug_01: [0.2, 1.2],
  f_gestic_shrug_02: [1, 2.6],
  m_idle_scratch_head_01: [1, 3],
  f_gestic_thoughtful_01: [2, 4],
};
