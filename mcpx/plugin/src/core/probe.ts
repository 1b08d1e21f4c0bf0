// Where the plugin's features are dispatched. These only pass things on: the tests load a module
// that reports to the coverage ledger in place of this one.

/** Does a feature's work. `idle` is what it would give if it did nothing. */
export function feature<T>(_kind: string, _name: string, work: () => Promise<T>, _idle: T) {
  return work();
}

/** Gives an option's value to the code that acts on it. */
export function setting<T>(_key: string, value: T, _byDefault: T): T {
  return value;
}
