import type { VNode } from 'preact';

const PATHS = {
  play: 'M8 5.5v13l11-6.5z',
  pause: 'M7.5 5.5h2.5v13h-2.5zM14 5.5h2.5v13h-2.5z',
  stop: 'M7 7h10v10h-10z',
  microphone: 'M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5v3.5',
  speech: 'M4 5h16v11h-9l-4 4v-4h-3z',
  open: 'M12 15v-11M7.5 8.5l4.5-4.5 4.5 4.5M4.5 15v4.5h15v-4.5',
  save: 'M12 4v11M7.5 10.5l4.5 4.5 4.5-4.5M4.5 15v4.5h15v-4.5',
  dice: 'M4.5 4.5h15v15h-15zM8.3 8.3h.7v.7h-.7zM11.7 11.7h.7v.7h-.7zM15 15h.7v.7h-.7z',
  close: 'M6.5 6.5l11 11M17.5 6.5l-11 11',
};

export function Icon({ name }: { name: keyof typeof PATHS }): VNode {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
