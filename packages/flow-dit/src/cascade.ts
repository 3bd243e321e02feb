import type { Motion } from '@dyad/smplx';
import { CASCADED } from './config.js';
import type { FlowModel } from './model.js';

/** Throws unless these models can run in this order (4.3), and can see the partner if there is one. */
export function checkCascade(models: readonly FlowModel[], partner?: Motion): void {
  const configs = models.map(({ config }) => config);
  const outputs = configs.flatMap(({ generates }) => generates);
  if (outputs.length === 0) throw new Error('There is no model; give at least one.');
  if (new Set(outputs).size < outputs.length) {
    throw new Error(
      'Two models of the cascade generate the same thing; give one for the face and one for the body.',
    );
  }
  const windows = new Set(configs.map(({ fps, frames, overlap }) => [fps, frames, overlap].join()));
  if (windows.size > 1) {
    throw new Error(
      'The models of a cascade need the same fps, frames and overlap; train them alike.',
    );
  }
  const faces = configs.flatMap(({ face }) => (face ? `${face.width} ${face.headRotation}` : []));
  if (new Set(faces).size > 1) {
    throw new Error(
      'The models of a cascade lay out the face differently; train them with the same "face".',
    );
  }
  configs.forEach(({ conditions }, i) => {
    for (const [name, source] of Object.entries(CASCADED)) {
      const maker = configs.findIndex(({ generates }) => generates.includes(source));
      // Condition dropout lets a model run without its cascade, but not ahead of it.
      if (!(name in conditions) || (maker < 0 ? conditions[name].dropout > 0 : maker < i)) continue;
      throw new Error(
        `A model reads "${name}"; put the model that generates the ${source} before it.`,
      );
    }
  });
  const sees = (name: string): boolean => configs.some(({ conditions }) => name in conditions);
  if (!partner || sees('partnerBody') || (sees('partnerFace') && partner.face)) return;
  throw new Error(
    sees('partnerFace')
      ? "The model sees only the partner's face, and this motion has no face values; give one that has."
      : "The model was not trained with the partner's motion; leave it out, or train a model with it.",
  );
}
