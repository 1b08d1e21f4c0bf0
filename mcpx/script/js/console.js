// The rarer methods of `console`, for the built-in runtime.

export default function rarer() {
  const [counts, starts] = [new Map(), new Map()];

  function timeLog(label = "default", ...parts) {
    if (!starts.has(label)) return console.warn(`There is no timer "${label}".`);
    const elapsed = performance.now() - starts.get(label);
    console.log("%s: %sms", label, elapsed.toFixed(3), ...parts);
  }

  return {
    count(label = "default") {
      counts.set(label, (counts.get(label) ?? 0) + 1);
      console.log("%s: %s", label, counts.get(label));
    },
    time(label = "default") {
      starts.set(label, performance.now());
    },
    timeEnd(label = "default") {
      timeLog(label);
      starts.delete(label);
    },
    timeLog,
  };
}
