// The built-in runtime: its event loop, its timers, and the globals that it loads on first use.

/** Stands in for a global that the coverage ledger has switched off. */
const inert = new Proxy(Object.bind(), {
  get: (_, key) => (key === Symbol.toPrimitive ? () => "" : key === "then" ? undefined : inert),
  set: () => true,
  apply: () => undefined,
  construct: () => inert,
});

/** The advice for each global that only other runtimes have. */
const ADVICE = new Map([
  ["Buffer", "use TextEncoder, TextDecoder, Uint8Array.fromBase64() and toBase64()"],
  ["Intl", "use toLocaleString() and localeCompare()"],
  ["require", "use import"],
  ["setImmediate", "use setTimeout()"],
]);

export default function builtin(plan, native) {
  const { atob, btoa, performance, queueMicrotask } = globalThis;
  const now = performance.now.bind(performance);
  /** The pending timers, with the one that is due last at the front. */
  const timers = [];
  const rejections = new Map();
  let lastTimer = 0;

  const host = {
    send: native.send,
    askNow: native.askNow,
    import: (name) => import(name),
    toBase64: (bytes) => bytes.toBase64(),
    fromBase64: (text) => Uint8Array.fromBase64(text),
    decode: (bytes) => native.decode(bytes.toBase64(), false),
    halt: loop,
    advise(error) {
      const advice = ADVICE.get(/^(\w+) is not defined$/.exec(error.message)?.[1]);
      return advice && { ...error, message: `${error.message} in this runtime; ${advice}` };
    },
    abandon() {
      timers.length = 0;
      rejections.clear();
    },
    finish() {
      for (;;) native.receive(Infinity);
    },
  };
  const core = native.library("prelude")(plan, host);

  function guarded(callback, ...args) {
    try {
      callback(...args);
    } catch (error) {
      core.fail(error);
    }
  }

  function startTimer(callback, milliseconds, args, { repeats, isWeak } = {}) {
    if (typeof callback !== "function") throw new TypeError("a timer needs a function");
    const delay = Math.min(Math.max(Number(milliseconds) || 0, 1), 2 ** 31);
    schedule({ id: ++lastTimer, callback, args, delay, repeats, isWeak });
    return lastTimer;
  }

  function schedule(timer) {
    timer.due = now() + timer.delay;
    let [low, high] = [0, timers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (timers[middle].due > timer.due) low = middle + 1;
      else high = middle;
    }
    timers.splice(low, 0, timer);
  }

  function clear(id) {
    const index = timers.findIndex((timer) => timer.id === id);
    if (index >= 0) timers.splice(index, 1);
  }

  function fire(timer) {
    if (timer.repeats) schedule(timer);
    guarded(timer.callback, ...timer.args);
  }

  function loop() {
    for (;;) {
      // Only an error that nothing can catch comes this way, such as running out of memory.
      const failure = native.drain();
      if (failure !== undefined) {
        const { name = "InternalError", message = "out of memory", stack } = failure ?? {};
        core.send({ op: "end", error: { name, message, stack } });
        host.finish();
      }
      if (rejections.size > 0) {
        const [[promise, reason]] = rejections;
        rejections.delete(promise);
        core.fail(reason);
        continue;
      }
      const next = timers.at(-1);
      // A weak timer keeps only an unfinished script running.
      const isBusy = core.isWaiting() || timers.some((timer) => !timer.isWeak || !core.isDone());
      if (!isBusy) {
        core.idle();
        continue;
      }
      const line = native.receive(next ? next.due - now() : Infinity);
      if (line !== undefined) core.receive(line);
      else if (next && next.due <= now()) fire(timers.pop());
    }
  }

  const loaded = {};
  function load(name) {
    loaded[name] ??= native.library(name)({ plan, core, host, native, load, startTimer });
    return loaded[name];
  }
  const unlessHollow = (name, make) => (core.askNow({ op: "use", name }) ? make() : inert);
  const watched = plan.watchesMembers ? load("members") : (_, owner) => owner;

  const lazy = {
    atob: () => atob,
    btoa: () => btoa,
    performance: () => watched("performance", { now, timeOrigin: Date.now() - now() }),
    queueMicrotask: () => (callback) => queueMicrotask(() => guarded(callback)),
    setTimeout:
      () =>
      (callback, delay, ...args) =>
        startTimer(callback, delay, args),
    setInterval:
      () =>
      (callback, delay, ...args) =>
        startTimer(callback, delay, args, { repeats: true }),
    clearTimeout: () => clear,
    clearInterval: () => clear,
    crypto: () => watched("crypto", load("web").crypto),
    process: () => watched("process", load("node").process),
    Deno: () => watched("Deno", { ...load("files").Deno, ...load("node").Deno }),
  };
  const libraries = {
    http: ["Headers", "Response"],
    url: ["URL", "URLSearchParams"],
    web: ["AbortController", "AbortSignal", "TextDecoder", "TextEncoder", "structuredClone"],
  };
  for (const [library, names] of Object.entries(libraries)) {
    for (const name of names) lazy[name] = () => load(library)[name];
  }
  for (const [name, make] of Object.entries(lazy)) {
    const set = (value) => {
      Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
      return value;
    };
    const get = () => set(unlessHollow(name, make));
    Object.defineProperty(globalThis, name, { get, set, configurable: true });
  }
  for (const [Class, name, own = name] of [
    [Number, "toLocaleString", "number"],
    [BigInt, "toLocaleString", "number"],
    [Date, "toLocaleString"],
    [Date, "toLocaleDateString"],
    [Date, "toLocaleTimeString"],
    [String, "localeCompare"],
  ]) {
    Class.prototype[name] = function (...args) {
      return load("locale")[own](this, ...args);
    };
  }
  for (const name of ["count", "time", "timeEnd", "timeLog"]) {
    console[name] = (...args) => load("console")[name](...args);
  }
  globalThis.console = watched("console", console);
  Object.assign(core.log, watched("log", core.log));
  globalThis.fetch = (...args) => load("fetch")(load("http"), ...args);
  globalThis[Symbol.for("mcpx.node")] = (name) => {
    if (name === "process") return globalThis.process;
    if (name === "path") return unlessHollow(name, () => watched(name, load("node").path));
    loaded.fs ??= watched("fs", load("files").fs);
    return name === "fs" ? loaded.fs : loaded.fs.promises;
  };

  return {
    main() {
      core.run();
      loop();
    },
    track(promise, reason, isHandled) {
      if (isHandled) rejections.delete(promise);
      else rejections.set(promise, reason);
    },
  };
}
