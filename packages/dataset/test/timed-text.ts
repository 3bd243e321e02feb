// The same three words as BEAT2 and GENEA keep them.

const tier = (index, name, intervals) => `    item [${index}]:
        class = "IntervalTier"
        name = "${name}"
        xmin = 0
        xmax = 2.5
        intervals: size = ${intervals.length}
${intervals
  .map(
    ([start, end, text], i) => `        intervals [${i + 1}]:
            xmin = ${start}
            xmax = ${end}
            text = "${text}"
`,
  )
  .join('')}`;

export const TEXT_GRID = `File type = "ooTextFile"
Object class = "TextGrid"

xmin = 0
xmax = 2.5
tiers? <exists>
size = 2
item []:
${tier(1, 'phones', [[0, 2.5, 'AH0']])}${tier(2, 'words', [
  [0, 0.1, ''],
  [0.1, 0.4, 'say'],
  [0.4, 0.9, '""hi""'],
  [0.9, 2, ''],
  [2, 2.5, 'café'],
])}`;

export const WORD_LIST = '0.1\t0.4\tsay\n0.4\t0.9\t"""hi"""\n2.0\t2.5\tcafé\n';

export const GESTURE_KINDS =
  '01_beat_align\t0.0\t1.5\t1.5\t0.1\n07_iconic_h\t1.5\t2.5\t1.0\t0.7\tcafé\n';
