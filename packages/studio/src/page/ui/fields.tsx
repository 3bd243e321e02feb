import { useSignal } from '@preact/signals';
import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import type { Who } from '../people.js';
import { percent } from './format.js';

export function Panel({ title, children }: { title: string; children: ComponentChildren }): VNode {
  const id = useId();
  return (
    <section class="panel" aria-labelledby={id}>
      <h2 id={id}>{title}</h2>
      {children}
    </section>
  );
}

export function Badge({ who }: { who: Who }): VNode {
  return <span class={`badge ${who}`}>{who.toUpperCase()}</span>;
}

interface SliderProps {
  label: string;
  value: number;
  range: [least: number, most: number, step: number];
  who?: Who;
  disabled?: boolean;
  /** Called when the thumb is let go. */
  onChange(value: number): void;
}

export function Slider({ label, value, range, who, disabled, onChange }: SliderProps): VNode {
  const [min, max, step] = range;
  const held = useSignal<number>();
  const shown = held.value ?? value;
  const id = useId();
  return (
    <div class={`slider ${who ?? ''}`}>
      <label for={id}>{who ? `${label} of ${who.toUpperCase()}` : label}</label>
      <span aria-hidden="true">{shown.toFixed(step < 1 ? 2 : 0)}</span>
      <input
        type="range"
        {...{ id, min, max, step, disabled }}
        value={shown}
        style={{ '--filled': percent((shown - min) / (max - min)) }}
        onInput={({ currentTarget }) => (held.value = currentTarget.valueAsNumber)}
        onChange={({ currentTarget }) => {
          onChange(currentTarget.valueAsNumber);
          held.value = undefined;
        }}
      />
    </div>
  );
}

interface ChoiceProps<Value> {
  label: string;
  options: [value: Value, label: string][];
  value: Value | undefined;
  disabled?: boolean;
  onChange(value: Value): void;
}

/** Radio buttons, as one strip. */
export function Choice<Value>(props: ChoiceProps<Value>): VNode {
  const name = useId();
  return (
    <div class="choice" role="radiogroup" aria-label={props.label}>
      {props.options.map(([value, label]) => (
        <label key={label}>
          <input
            type="radio"
            name={name}
            checked={value === props.value}
            disabled={props.disabled}
            onChange={() => props.onChange(value)}
          />
          {label}
        </label>
      ))}
    </div>
  );
}

interface FileButtonProps {
  accept: string;
  /** For a screen reader, where the words on the button need their surroundings. */
  label?: string;
  multiple?: boolean;
  disabled?: boolean;
  children: ComponentChildren;
  onFiles(files: File[]): void;
}

export function FileButton({ label, children, onFiles, ...input }: FileButtonProps): VNode {
  return (
    <label class="button">
      <input
        type="file"
        aria-label={label}
        {...input}
        onChange={({ currentTarget }) => {
          const files = Array.from(currentTarget.files ?? []);
          // Or else the same file, since repaired, could not be chosen again.
          currentTarget.value = '';
          if (files.length > 0) onFiles(files);
        }}
      />
      {children}
    </label>
  );
}

/** Shows an element that something else owns. */
export function Slot({ element }: { element: HTMLElement }): VNode {
  const slot = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => slot.current?.replaceChildren(element), [element]);
  return <div class="slot" ref={slot} aria-hidden="true" />;
}
