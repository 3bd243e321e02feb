/** A is the partner, on the left; B is the agent, on the right. */
export const PEOPLE = ['a', 'b'] as const;
export type Who = (typeof PEOPLE)[number];
export type Both<Value> = Record<Who, Value>;

export const both = <Value>(make: (who: Who) => Value): Both<Value> => ({
  a: make('a'),
  b: make('b'),
});
