// The bone names and hierarchies of other people's skeletons, laid over our own body.

/**
 * `Name=joint` is the bone at one of our joints. `Name~joint` is an extra one halfway along that
 * joint's bone, and `Name!joint` an extra one at the joint itself. `>` leads to a child, and
 * brackets hold several. `$` stands for the side.
 */
type Tree = string;

const FINGERS = ['thumb', 'index', 'middle', 'ring', 'pinky'];
const capital = (word: string) => word.replace(/^./, (letter) => letter.toUpperCase());

/** A limb for each side, with `%` in its names replaced by the rig's word for that side. */
const both = (words: string, limb: Tree) =>
  ['left', 'right']
    .map((side, i) => limb.replaceAll('%', words.split(' ')[i]).replaceAll('$', `${side}_`))
    .join(',');

const finger = (name: string, bone: (segment: number) => string, tip?: string) =>
  [1, 2, 3].map((segment) => `${bone(segment)}=$${name}${segment}`).join('>') +
  (tip ? `>${tip}~$${name}3` : '');
const hand = (each: (name: string, order: number) => Tree) => `(${FINGERS.map(each).join(',')})`;

const mixamoFinger = (name: string) =>
  finger(name, (segment) => `%Hand${capital(name)}${segment}`, `%Hand${capital(name)}4`);
const ARM = '%Shoulder=$collar>%Arm=$shoulder>%ForeArm=$elbow>%Hand=$wrist';
const LEG = '%UpLeg=$hip>%Leg=$knee>%Foot=$ankle>%ToeBase=$foot';
const sides = (limb: Tree) => both('Left Right', limb);

const mixamo = `Hips=pelvis(Spine=spine1>Spine1=spine2>Spine2=spine3(
  Neck=neck>Head=head(HeadTop_End~head,${sides('%Eye=$eye_smplhf')}),
  ${sides(ARM + hand(mixamoFinger))}),${sides(`${LEG}>%Toe_End~$foot`)})`;
const renamed = (tree: Tree, rename: (name: string, order: number) => string) => {
  let order = 0;
  return tree.replace(/\w+(?=[=~!])/g, (name) => rename(name, order++));
};
const fourSpines = (arm: Tree, leg: Tree) =>
  `Hips=pelvis(Spine=spine1>Spine1=spine2>Spine2!spine3>Spine3=spine3(
    Neck=neck>Neck1~neck>Head=head>HeadEnd~head,${sides(arm)}),${sides(leg)})`;

const vrm = (thumb: string[]) => `hips=pelvis(spine=spine1>chest=spine2>upperChest=spine3(
  neck=neck>head=head(jaw=jaw,${both('left right', '%Eye=$eye_smplhf')}),
  ${both(
    'left right',
    '%Shoulder=$collar>%UpperArm=$shoulder>%LowerArm=$elbow>%Hand=$wrist' +
      hand((name) =>
        finger(name, (segment) => {
          const bones = name === 'thumb' ? thumb : ['Proximal', 'Intermediate', 'Distal'];
          return `%${capital(name.replace('pinky', 'little'))}${bones[segment - 1]}`;
        }),
      ),
  )}),${both('left right', '%UpperLeg=$hip>%LowerLeg=$knee>%Foot=$ankle>%Toes=$foot')})`;

const dazFinger = (name: string, order: number) =>
  (order ? `%Carpal${order}~$wrist>` : '') +
  finger(name, (segment) => `%${capital(name.replace('middle', 'mid'))}${segment}`);

export const SKELETONS: Record<string, Tree> = {
  Mixamo: mixamo,
  ...Object.fromEntries(
    ['mixamorig:', 'mixamorig', 'mixamorig1', 'mixamorig12:', 'mixamorig_', 'Character1_'].map(
      (prefix) => [`Mixamo as ${prefix}Hips`, renamed(mixamo, (name) => prefix + name)],
    ),
  ),
  'Mixamo from Sketchfab': renamed(mixamo, (name, order) => `mixamorig:${name}_0${order}`),
  'Mixamo in lower case': renamed(mixamo, (name) => name.toLowerCase()),
  'Mixamo in upper case': renamed(mixamo, (name) => name.toUpperCase()),
  CMU: `Hips=pelvis(${['Left', 'Right']
    .map((side, i) => `${side[0]}HipJoint!pelvis>${sides(LEG).split(',')[i]}`)
    .join(',')},LowerBack=spine1>Spine=spine2>Spine1=spine3(Neck=neck>Neck1~neck>Head=head,
    ${sides(`${ARM}>%FingerBase!$wrist>%Fingers~$wrist`)}))`,
  BEAT: fourSpines(
    `${ARM}(${mixamoFinger('middle')},
      %HandRing~$wrist(${mixamoFinger('ring')},%HandPinky~$wrist>${mixamoFinger('pinky')}),
      %HandIndex~$wrist(${mixamoFinger('index')},${mixamoFinger('thumb')}))`,
    '%UpLeg=$hip>%Leg=$knee>%Foot=$ankle>%ForeFoot~$ankle>%ToeBase=$foot>%ToeBaseEnd~$foot',
  ),
  ZeroEGGS: fourSpines(
    `%Shoulder=$collar>%Arm=$shoulder>%ForeArm=$elbow(%Hand=$wrist(${FINGERS.map(mixamoFinger)},
      %ForeArmEnd!$wrist),%ArmEnd!$elbow)`,
    '%UpLeg=$hip>%Leg=$knee(%Foot=$ankle(%ToeBase=$foot>%ToeBaseEnd~$foot,%LegEnd!$ankle),%UpLegEnd!$knee)',
  ),
  'Talking With Hands': `body_world!pelvis>b_root=pelvis(
    ${both('l r', 'b_%_upleg=$hip>b_%_leg=$knee>b_%_foot_twist~$knee>b_%_foot=$ankle>End Site~$ankle')},
    b_spine0=spine1>b_spine1=spine2>b_spine2!spine3(p_navel!spine3,b_spine3=spine3(
    b_neck0=neck>b_head=head(b_head_null~head,b_jaw=jaw,${both('l r', 'b_%_eye=$eye_smplhf')}),
    ${both(
      'l r',
      `b_%_shoulder=$collar(p_%_delt~$collar,p_%_scap~$collar>b_%_arm=$shoulder>
      b_%_arm_twist~$shoulder>b_%_forearm=$elbow>b_%_wrist_twist~$elbow>b_%_wrist=$wrist` +
        hand(
          (name, order) =>
            (order ? '' : 'b_%_thumb0~$wrist>') + finger(name, (i) => `b_%_${name}${i}`),
        ) +
        ')',
    )})))`,
  Biped: `Bip01!pelvis>Bip01 Pelvis=pelvis>Bip01 Spine=spine1(
    ${both('L R', 'Bip01 % Thigh=$hip>Bip01 % Calf=$knee>Bip01 % Foot=$ankle>Bip01 % Toe0=$foot')},
    Bip01 Spine1=spine2>Bip01 Spine2=spine3>Bip01 Neck=neck(Bip01 Head=head>Bip01 HeadNub~head,
    ${both(
      'L R',
      'Bip01 % Clavicle=$collar>Bip01 % UpperArm=$shoulder>Bip01 % Forearm=$elbow>Bip01 % Hand=$wrist' +
        hand((name, order) =>
          finger(name, (i) => `Bip01 % Finger${order}${i - 1 || ''}`, `Bip01 % Finger${order}Nub`),
        ),
    )}))`,
  Unreal: `root!pelvis(ik_hand_root!pelvis(${both('l r', 'ik_hand_%!pelvis')}),pelvis=pelvis(
    spine_01!pelvis>spine_02=spine1>spine_03=spine2>spine_04!spine3>spine_05=spine3(
    neck_01=neck>neck_02~neck>head=head,
    ${both(
      'l r',
      `clavicle_%=$collar>upperarm_%=$shoulder(upperarm_twist_01_%~$shoulder,
      lowerarm_%=$elbow(lowerarm_twist_01_%~$elbow,hand_%=$wrist` +
        hand(
          (name, order) =>
            (order ? `${name}_metacarpal_%~$wrist>` : '') + finger(name, (i) => `${name}_0${i}_%`),
        ) +
        '))',
    )}),${both('l r', 'thigh_%=$hip(thigh_twist_01_%~$hip,calf_%=$knee>foot_%=$ankle>ball_%=$foot)')}))`,
  MakeHuman: `root=pelvis(${both(
    'L R',
    `pelvis.%!pelvis>upperleg01.%=$hip>upperleg02.%~$hip>lowerleg01.%=$knee>lowerleg02.%~$knee>
    foot.%=$ankle(toe1-1.%~$ankle,toe3-1.%=$foot>toe3-2.%~$foot)`,
  )},spine05!pelvis>spine04=spine1>spine03=spine2>spine02!spine3>spine01=spine3(
    neck01=neck>neck02~neck>head=head(jaw=jaw,${both('L R', 'eye.%=$eye_smplhf')}),
    ${both(
      'L R',
      `clavicle.%=$collar>shoulder01.%~$collar>upperarm01.%=$shoulder>upperarm02.%~$shoulder>
      lowerarm01.%=$elbow>lowerarm02.%~$elbow>wrist.%=$wrist` +
        hand(
          (name, order) =>
            (order ? `metacarpal${order}.%~$wrist>` : '') +
            finger(name, (i) => `finger${order + 1}-${i}.%`),
        ),
    )}))`,
  'DAZ Genesis 8': `hip=pelvis(pelvis!pelvis(${both(
    'l r',
    '%ThighBend=$hip>%ThighTwist~$hip>%Shin=$knee>%Foot=$ankle(%Metatarsals~$ankle,%Toe=$foot)',
  )}),abdomenLower=spine1>abdomenUpper=spine2>chestLower!spine3>chestUpper=spine3(
    neckLower=neck>neckUpper~neck>head=head(lowerJaw=jaw,${both('l r', '%Eye=$eye_smplhf')}),
    ${both(
      'l r',
      `%Collar=$collar>%ShldrBend=$shoulder>%ShldrTwist~$shoulder>%ForearmBend=$elbow>
      %ForearmTwist~$elbow>%Hand=$wrist${hand(dazFinger)}`,
    )}))`,
  'VRM 1.0': vrm(['Metacarpal', 'Proximal', 'Distal']),
  'VRM 0.x': vrm(['Proximal', 'Intermediate', 'Distal']),
  PyMO: `Hips=pelvis(Spine=spine3(Head=head,${sides(`${ARM}>%Hand_End~$wrist`)}),${sides(LEG)})`,
  'Collar, Shoulder, Elbow': `Hips=pelvis(Chest=spine1>Chest2=spine3(Neck=neck>Head=head,
    ${sides('%Collar=$collar>%Shoulder=$shoulder>%Elbow=$elbow>%Wrist=$wrist>End Site~$wrist')}),
    ${sides('%Hip=$hip>%Knee=$knee>%Ankle=$ankle>End Site~$ankle')})`,
  'UpArm, LowArm': `Hips=pelvis(Chest=spine3(Neck=neck>Head=head,
    ${sides('%Collar=$collar>%UpArm=$shoulder>%LowArm=$elbow>%Hand=$wrist')}),
    ${sides('%UpLeg=$hip>%LowLeg=$knee>%Foot=$ankle')})`,
};
