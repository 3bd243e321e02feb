import { momentAt } from '@dyad/avatar';
import { PERSON_A_URL, PERSON_B_URL, SAMPLE_URL } from '@dyad/starter';
import { batch, computed, signal } from '@preact/signals';
import { proxy } from 'comlink';
import { blaming, blobOf, copyOf, download, save, type Source } from './files.js';
import type { Format } from './jobs/export.js';
import { withJobs } from './jobs/run.js';
import { linesOf } from './live/lines.js';
import { Session, type SessionOptions } from './live/session.js';
import { openRecording } from './open-recording.js';
import { both, PEOPLE, type Both, type Who } from './people.js';
import { Player } from './player.js';
import type { Recording } from './recording.js';
import { STARTERS, type Controls, type Settings } from './settings.js';
import { Stage } from './stage/stage.js';
import type { Take } from './take.js';
import { Tasks } from './tasks.js';

export const DEFAULT_AVATARS: Both<Source> = { a: PERSON_A_URL, b: PERSON_B_URL };

/** All that the page shows, and all that can be done to it. */
export class Studio {
  readonly tasks = new Tasks();
  readonly recording = signal<Recording>();
  readonly settings = signal<Settings>();
  readonly take = signal<Take>();
  readonly session = signal<Session>();
  readonly avatars = signal(DEFAULT_AVATARS);
  /** The pose model, once the user has agreed to the camera. */
  readonly tracker = signal<Source>();

  readonly player = new Player((error) => this.tasks.report(error));
  readonly stage = new Stage(
    computed(() => {
      const [session, take] = [this.session.value, this.take.value];
      if (session || !take) return session?.moments.value;
      const { value: seconds } = this.player.time;
      return both((who) => momentAt({ motion: take.motion[who], face: take.faces[who] }, seconds));
    }),
    (error) => this.tasks.report(error),
  );

  /** The take on show is not what the recording and the settings would give. */
  readonly isOutdated = computed(() => {
    const { recording, settings } = this.take.value ?? {};
    return !recording || recording !== this.recording.value || settings !== this.settings.value;
  });

  /** From the press of the button, and not only once the agent is awake. */
  readonly isLive = computed(() => this.session.value !== undefined || this.tasks.has('live'));

  private sample?: Recording;
  private readonly exported = new WeakSet<Take>();
  /** Each starter's controls, as they were left. A checkpoint of the user's own is never returned to. */
  private readonly controls = new Map<Source, Controls>();

  constructor() {
    for (const who of PEOPLE) void this.chooseAvatar(who, DEFAULT_AVATARS[who]);
    void this.openSample();
  }

  /** What happened live cannot be made again, and has not been exported. */
  get wouldLoseWork(): boolean {
    const take = this.take.value;
    return this.session.value !== undefined || (!!take?.wasLive && !this.exported.has(take));
  }

  openSample(): Promise<void> {
    return this.remake('Opening the sample', (signal) => this.readSample(signal));
  }

  /** Takes each file for what its name says: an avatar (B's, or A's and B's), a checkpoint, or part of a recording. */
  async open(files: File[]): Promise<void> {
    // A .gltf or .fbx is refused, but as an avatar and not as sound.
    const avatars = files
      .filter(({ name }) => /\.(glb|vrm|gltf|fbx)$/i.test(name))
      .sort((x, y) => x.name.localeCompare(y.name));
    const model = files.find(({ name }) => /\.safetensors$/i.test(name));
    const sounds = files.filter((file) => !avatars.includes(file) && file !== model);
    if (avatars.length > 1) void this.chooseAvatar('a', avatars[0]);
    if (avatars.length > 0) void this.chooseAvatar('b', avatars[1] ?? avatars[0]);
    if (!model && sounds.length === 0) return;
    this.stopTalking();
    if (model) void this.chooseModel(model);
    if (sounds.length > 0)
      await this.remake(`Opening ${sounds[0].name}`, (signal) => openRecording(sounds, signal));
  }

  chooseModel(model: Source): Promise<void> {
    return this.tasks.run('model', 'Opening the model', async ({ signal }) =>
      this.direct(await this.settingsFor(await copyOf(model), signal)),
    );
  }

  /** Changes settings, and animates again unless that would replace what happened live. */
  direct(change: Partial<Settings>): void {
    const settings = (this.settings.value = { ...this.settings.value, ...change } as Settings);
    const { model, controls } = settings;
    if (model instanceof URL) this.controls.set(model, controls);
    const session = this.session.value;
    if (session && controls.kind === 'dyaplex') session.intensity = controls.intensity;
    const keepsTake = this.take.value?.wasLive && !this.tasks.has('take');
    if (!this.isLive.value && !keepsTake) void this.generate();
  }

  animate(): void {
    if (this.mayReplaceTake()) void this.generate();
  }

  chooseTracker(model: Source): void {
    copyOf(model).then(
      (copy) => (this.tracker.value = copy),
      (error: unknown) => this.tasks.report(error),
    );
  }

  chooseAvatar(who: Who, chosen: Source): Promise<void> {
    return this.tasks.run(who, `Making person ${who.toUpperCase()}`, async ({ signal }) => {
      const avatar = await copyOf(chosen);
      signal.throwIfAborted();
      const cast = this.stage.cast(who, avatar);
      await (avatar instanceof File ? cast.catch(blaming(avatar)) : cast);
      this.avatars.value = { ...this.avatars.value, [who]: avatar };
    });
  }

  export(format: Format): Promise<void> {
    return this.tasks.run(format, `Exporting .${format}`, async ({ signal }) => {
      const take = this.take.value as Take;
      const { motion, faces, recording } = take;
      const { a, b } = this.avatars.value;
      const avatars = { a: await blobOf(a, signal), b: await blobOf(b, signal) };
      const file = await withJobs(signal, (jobs) =>
        jobs.exportTake(format, { motion, faces, avatars, voices: recording.voices }),
      );
      const stem = recording.name.replace(/\.\w+$/, '');
      save(file, format === 'glb' ? `${stem}.glb` : `${stem}-${format}.zip`);
      this.exported.add(take);
    });
  }

  /** Goes live. Only DyaPlex can, so a flow model gives way to the starter. */
  async talk(): Promise<void> {
    if (!this.mayReplaceTake()) return;
    this.tasks.cancel('files', 'model', 'take');
    this.player.pause();
    await this.tasks.run('live', 'Waking the agent', async ({ signal }) => {
      const chosen = this.settings.value;
      const canStream = chosen?.controls.kind === 'dyaplex';
      const settings = canStream ? chosen : await this.settingsFor(STARTERS.dyaplex, signal);
      const onEnd = (reason: unknown): void => {
        this.stopTalking();
        this.tasks.report(reason, 'live');
      };
      const lines = await linesOf(await this.readSample(signal));
      const session = await Session.start(
        {
          settings: settings as SessionOptions['settings'],
          tracker: this.tracker.value,
          lines,
          onEnd,
        },
        signal,
      );
      batch(() => {
        this.session.value = session;
        // The intensity may have been changed while the agent woke.
        this.direct(canStream ? {} : settings);
      });
    });
  }

  stopTalking(): void {
    this.tasks.cancel('live');
    const take = this.session.value?.end();
    batch(() => {
      this.session.value = undefined;
      if (!take) return;
      this.adopt(take.recording);
      this.show({ ...take, settings: this.settings.value as Settings });
    });
  }

  dispose(): void {
    this.tasks.cancel();
    this.session.value?.end();
    this.stage.dispose();
    this.player.dispose();
  }

  private mayReplaceTake(): boolean {
    return !this.wouldLoseWork || confirm('Your live take has not been exported. Replace it?');
  }

  private async remake(
    label: string,
    open: (signal: AbortSignal) => Promise<Recording>,
  ): Promise<void> {
    if (!this.mayReplaceTake()) return;
    await this.tasks.run('files', label, async ({ signal }) => {
      const recording = await open(signal);
      signal.throwIfAborted();
      this.adopt(recording);
      void this.generate();
    });
  }

  private generate(): Promise<void> {
    return this.tasks.run('take', 'Animating', async ({ signal, progress }) => {
      this.recording.value ??= await this.readSample(signal);
      this.settings.value ??= await this.settingsFor(STARTERS.dyaplex, signal);
      const [recording, settings] = [this.recording.value, this.settings.value];
      const { model, ...direction } = settings;
      const checkpoint = await blobOf(model, signal);
      const report = proxy((share: number) => void (progress.value = share));
      const { voices, samples } = recording;
      const performance = await withJobs(signal, (jobs) =>
        jobs.generate(checkpoint, { voices, samples }, direction, report),
      );
      this.show({ ...performance, recording, settings });
    });
  }

  /** Gestures were timed to the last recording, so they go with it. */
  private adopt(recording: Recording): void {
    if (recording === this.recording.value) return;
    this.recording.value = recording;
    for (const [model, controls] of this.controls)
      this.controls.set(model, withoutGestures(controls));
    const settings = this.settings.value;
    if (settings)
      this.settings.value = { ...settings, controls: withoutGestures(settings.controls) };
  }

  private show(take: Take): void {
    batch(() => {
      this.player.load(take.recording);
      this.take.value = take;
    });
  }

  private async readSample(signal: AbortSignal): Promise<Recording> {
    return (this.sample ??= await openRecording(
      [new File([await download(SAMPLE_URL, signal)], 'sample.flac')],
      signal,
    ));
  }

  private async settingsFor(model: Source, signal: AbortSignal): Promise<Settings> {
    const read = async (): Promise<Controls> => {
      const checkpoint = await blobOf(model, signal);
      const reading = withJobs<Controls>(signal, (jobs) => jobs.controlsOf(checkpoint));
      return model instanceof File ? reading.catch(blaming(model)) : reading;
    };
    const controls = this.controls.get(model) ?? (await read());
    if (model instanceof URL) this.controls.set(model, controls);
    return { model, controls, seed: this.settings.value?.seed ?? 0 };
  }
}

const withoutGestures = (controls: Controls): Controls =>
  controls.kind === 'flow' && controls.gestures ? { ...controls, gestures: [] } : controls;
