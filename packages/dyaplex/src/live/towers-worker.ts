// The inference thread of an agent whose speech tower has weights.
import { openTowers } from './open-towers.js';
import { serve } from './serve.js';

serve(openTowers);
