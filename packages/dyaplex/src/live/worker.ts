// The inference thread of an agent that hears through `prosody`. It holds no speech model's code.
import { openModel } from './open-model.js';
import { serve } from './serve.js';

serve(({ file, options, tower }) => {
  if (!tower) return openModel(file, options.device);
  throw new Error(
    `This worker lacks the "${tower.name}" tower; serve TOWERS_WORKER of @dyad/dyaplex/towers as \`scripts.worker\`.`,
  );
});
