// What a script has in every runtime: mcpx's own globals, and the order of its phases.
//
// `host` has `send(json)`, `askNow(json)`, `import(name)` and `toBase64(bytes)`. It hands replies
// to `receive`, reports what nothing caught to `fail`, and calls `idle` when no work is left.

const { parse, stringify, rawJSON } = JSON;

/** Parses JSON, with a bigint for each integer that a number would round. */
function parseExactly(json) {
  if (!/\d{16}/.test(json)) return parse(json);
  return parse(json, (_, value, context) => {
    const isRounded = typeof value === "number" && !Number.isSafeInteger(value);
    return isRounded && /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
  });
}

/** Gives a JSON form to what would otherwise become `{}`. */
function toJsonValue(_, value) {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Promise) throw new TypeError("a promise has no JSON form; await it first");
  if (value instanceof RegExp) return String(value);
  if (value instanceof Error) return { name: value.name, message: value.message, ...value };
  if (Array.isArray(value) || !value[Symbol.iterator]) return value;
  const isKeyed = value instanceof Map || typeof value.append === "function";
  if (!(isKeyed || value instanceof Set || ArrayBuffer.isView(value))) return value;
  const items = [...value];
  if (!isKeyed || items.some(([key]) => typeof key === "object" && key !== null)) return items;
  const record = Object.fromEntries(items);
  return Object.keys(record).length === items.length ? record : items;
}

/** Replaces each lone surrogate, which `slice` can leave and most readers of JSON refuse. */
function wellFormed(json) {
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, (it) => (it === "\\\\" ? it : "\ufffd"));
}

function show(value) {
  if (typeof value === "function") return `[Function ${value.name}]`;
  if (typeof value !== "object" || value instanceof Error || value instanceof RegExp) {
    return String(value);
  }
  if (value instanceof Promise) return "[Promise]";
  const path = [];
  return stringify(value, function (key, member) {
    const isOdd = typeof member === "number" ? !Number.isFinite(member) : member instanceof Promise;
    if (isOdd || typeof member === "function") return show(member);
    if (typeof member !== "object" || member === null) return member;
    while (path.length > 0 && path.at(-1).shown !== this) path.pop();
    if (path.some((it) => it.member === member)) return "[Circular]";
    path.push({ member, shown: toJsonValue(key, member) });
    return path.at(-1).shown;
  });
}

function format([first, ...rest]) {
  if (typeof first !== "string" || rest.length === 0) return [first, ...rest].map(show).join(" ");
  const filled = first.replace(/%[scdifjoO%]/g, (mark) => {
    if (mark === "%%") return "%";
    if (rest.length === 0) return mark;
    const value = rest.shift();
    return mark === "%c" ? "" : show(value);
  });
  return [filled, ...rest.map(show)].join(" ");
}

class ToolError extends Error {
  name = "ToolError";
}

const MAX_CAUSES = 5;

/** An error as the run reports it: with its causes, and from where it was made. */
function describeError(error) {
  const causes = error instanceof AggregateError ? error.errors.slice(0, MAX_CAUSES) : [];
  for (let it = error.cause; it !== undefined && causes.length < MAX_CAUSES; it = it?.cause) {
    causes.push(it);
  }
  const what = error instanceof ToolError && error.tool ? `${error.namespace}.${error.tool}: ` : "";
  const lines = [`${what}${error.message}`, ...causes.map((it) => `    caused by ${show(it)}`)];
  // QuickJS lists the constructors of a subclass, and after an `exit` the frames that it halted.
  let [stack] = String(error.stack).split("at loop (mcpx:builtin");
  for (let it = error.constructor; it?.prototype instanceof Error; it = Object.getPrototypeOf(it)) {
    stack = stack.replace(/^ *at (\S+) .*\n/m, (frame, name) => (name === it.name ? "" : frame));
  }
  const name = error.name === "Error" ? error.constructor?.name || error.name : error.name;
  return { name: String(name), message: lines.join("\n"), stack };
}

/** Thrown by `exit` where a runtime cannot be halted on the spot. */
const EXITING = Symbol("exit");

export default function prelude(plan, host) {
  const pending = new Map();
  let lastId = 0;
  /** Settles the step that is running. */
  let step = {};
  let hasExited = false;

  const sendJson = (json) => host.send(wellFormed(json));
  const send = (message) => sendJson(stringify(message, toJsonValue));

  function settled({ value, error }, site) {
    if (!error) return value;
    const Class = { ToolError, TypeError, RangeError }[error.name] ?? Error;
    const thrown = Object.assign(new Class(error.message), error);
    thrown.stack = `${thrown}\n${site.stack}`;
    throw thrown;
  }

  function ask(request, signal) {
    // The stack is gone by the time that the reply comes.
    const site = new Error();
    const id = ++lastId;
    send({ id, ...request });
    const { promise, resolve, reject } = Promise.withResolvers();
    pending.set(id, resolve);
    signal?.addEventListener("abort", () => {
      if (!pending.delete(id)) return;
      send({ id, op: "abort" });
      reject(signal.reason);
    });
    host.expect?.();
    return promise.then((reply) => settled(reply, site));
  }

  function askNow(request) {
    const reply = host.askNow(wellFormed(stringify({ id: 0, ...request })));
    return settled(parseExactly(reply), new Error());
  }

  function receive(line) {
    const reply = parseExactly(line);
    pending.get(reply.id)?.(reply);
    pending.delete(reply.id);
  }

  /** Text or bytes, as a request carries them. Nothing for any other value. */
  function packed(data) {
    if (typeof data === "string") return { text: data };
    if (data instanceof ArrayBuffer) return { base64: host.toBase64(new Uint8Array(data)) };
    if (!ArrayBuffer.isView(data)) return undefined;
    return { base64: host.toBase64(new Uint8Array(data.buffer, data.byteOffset, data.byteLength)) };
  }

  function exit(code = core.exitCode ?? 0) {
    if (!Number.isInteger(code) || code < 0 || code > 255) {
      throw new RangeError(`an exit code is a whole number from 0 to 255, not ${show(code)}`);
    }
    core.exitCode = code;
    hasExited = true;
    step.reject(EXITING);
    if (host.halt) host.halt();
    if (!plan.units.some(({ role }) => ["onSuccess", "onError", "suffix"].includes(role))) end();
    throw EXITING;
  }

  function split(name) {
    if (typeof name !== "string") throw new TypeError(`${show(name)} is not a name like "ns.tool"`);
    const dot = name.indexOf(".");
    return dot < 0 ? [name] : [name.slice(0, dot), name.slice(dot + 1)];
  }

  /** An object whose members are made on demand, and listed only if a script asks. */
  function lazyObject(member, list) {
    const isMember = (key) => typeof key === "string" && key !== "then" && key !== "toJSON";
    let listed = [];
    const relist = () => {
      listed = [...new Set(list())];
      return listed;
    };
    return new Proxy(Object.create(null), {
      get: (_, key) => (isMember(key) ? member(key) : undefined),
      has: (_, key) => relist().includes(key),
      ownKeys: relist,
      getOwnPropertyDescriptor: (_, key) =>
        listed.includes(key) || relist().includes(key)
          ? { value: member(key), enumerable: true, configurable: true }
          : undefined,
    });
  }

  /** Refuses unknown options. Only a plain object counts, since `map` also passes an array. */
  function checkOptions(known, options) {
    const names = options?.constructor === Object ? Object.keys(options) : [];
    const unknown = names.find((name) => !known.includes(name) && options[name] !== undefined);
    if (unknown) throw new TypeError(`the option "${unknown}" is not supported in this runtime`);
  }

  const namespaceOf = (namespace) =>
    lazyObject(
      (tool) => (args, options) => {
        checkOptions([], options);
        return ask({ op: "tools", namespace, tool, args: args ?? {} });
      },
      () => askNow({ op: "describe", namespace }).map((tool) => tool.name),
    );

  const logAt =
    (level) =>
    (...parts) => {
      const last = parts.at(-1);
      const hasFields = parts.length > 1 && last?.constructor === Object;
      const text = format(hasFields ? parts.slice(0, -1) : parts);
      send({ op: "log", level, text, value: hasFields ? parseExactly(show(last)) : undefined });
    };

  const globals = {
    ToolError,
    tools: lazyObject(namespaceOf, () => askNow({ op: "describe" }).map((tool) => tool.namespace)),
    call(name, ...rest) {
      const [namespace, tool] = typeof rest[0] === "string" ? [name, rest.shift()] : split(name);
      if (tool === undefined) throw new TypeError(`"${name}" is not a name like "ns.tool"`);
      checkOptions([], rest[1]);
      return ask({ op: "call", namespace, tool, args: rest[0] ?? {} });
    },
    emit(value) {
      sendJson(`{"op":"emit","value":${stringify(value, toJsonValue) ?? "null"}}`);
    },
    log: Object.assign(logAt("info"), {
      debug: logAt("debug"),
      info: logAt("info"),
      warn: logAt("warn"),
      error: logAt("error"),
    }),
    search(query, options) {
      checkOptions(["limit"], options);
      return ask({
        op: "search",
        query,
        limit: typeof options === "object" ? options?.limit : options,
      });
    },
    describe(name, toolName) {
      const [namespace, tool = toolName] = name === undefined ? [] : split(name);
      return ask({ op: "describe", namespace, tool });
    },
    listResources(namespace) {
      return ask({ op: "listResources", namespace });
    },
    readResource(...given) {
      const [namespace, uri, options] =
        typeof given[1] === "string" ? given : [undefined, ...given];
      checkOptions(["offset", "length"], options);
      const { offset, length } = options ?? {};
      return ask({ op: "readResource", namespace, uri, offset, length });
    },
    artifact(name, content, options) {
      checkOptions(["mimeType"], options);
      const { path, data, mimeType } = content ?? {};
      const source =
        packed(content) ??
        (typeof path === "string" ? { path } : undefined) ??
        (typeof data === "string" && mimeType ? { base64: data } : undefined);
      if (typeof name !== "string" || !source) {
        throw new TypeError(
          "artifact() takes a name, and then a string, bytes, {path} or an image or audio block",
        );
      }
      const given = typeof options === "object" ? options?.mimeType : options;
      const mediaType = given ?? mimeType;
      if (!/^[\w.+-]+\/[\w.+-]+(;[ -~]*)?$/.test(mediaType ?? "a/b")) {
        throw new TypeError(`${show(mediaType)} is not a media type`);
      }
      return ask({ op: "artifact", name, mimeType: mediaType, ...source });
    },
  };

  let indent = "";
  const printer =
    (op) =>
    (...parts) => {
      const text = parts.length > 0 ? format(parts) : "";
      send({ op, text: `${indent ? indent + text.replaceAll("\n", `\n${indent}`) : text}\n` });
    };
  const [out, err] = [printer("stdout"), printer("stderr")];
  globalThis.console ??= {};
  Object.assign(console, { log: out, info: out, debug: out, warn: err, error: err, trace: err });
  console.dir = console.table = (value) => out(value);
  console.assert = (holds, ...parts) => (holds ? undefined : err("Assertion failed", ...parts));
  console.group = (...parts) => {
    if (parts.length > 0) out(...parts);
    indent += "  ";
  };
  console.groupEnd = () => {
    indent = indent.slice(2);
  };
  Object.assign(globalThis, { exit, args: plan.args });
  Object.defineProperty(BigInt.prototype, "toJSON", {
    configurable: true,
    writable: true,
    value() {
      return rawJSON(String(this));
    },
  });

  const outcome = {};
  let lastThrow = {};
  Object.defineProperty(globalThis, "$mcpxThrows", {
    value(value) {
      if (!(value instanceof Error)) lastThrow = { value, stack: new Error().stack };
      return value;
    },
  });

  async function evaluate(index) {
    const module = await host.import(`./mcpx-module-${index}.mjs`);
    const isScript = plan.units[index].role === "script";
    if (isScript && plan.export !== null) {
      if (typeof module[plan.export] === "function") return module[plan.export](...plan.args);
      const known = Object.keys(module).filter((name) => name !== "$body");
      const offered = known.length > 0 ? `, only: ${known.join(", ")}` : "";
      throw new TypeError(`the script exports no function \`${plan.export}\`${offered}`);
    }
    if (module.$body) return module.$body(outcome.result, outcome.error)();
    if (!isScript) return undefined;
    return typeof module.default === "function" ? module.default(...plan.args) : module.default;
  }

  const unitsOf = (role) => [...plan.units.keys()].filter((it) => plan.units[it].role === role);

  /** Runs a step until `work` and all that it started end, or until an error is not caught. */
  async function attempt(work) {
    const own = Promise.withResolvers();
    step = own;
    work().then(() => {
      own.isDone = true;
    }, own.reject);
    try {
      await own.promise;
    } catch (error) {
      // What the failed step left running must not come after the suffix.
      pending.clear();
      host.abandon?.();
      if (error === EXITING) return;
      if (!("error" in outcome)) outcome.error = error;
      else if (error !== outcome.error) err("A later phase failed too:", error);
    }
  }

  function end() {
    const { error } = outcome;
    const described =
      error instanceof Error
        ? describeError(error)
        : {
            name: "Uncaught",
            message: show(error),
            stack: lastThrow.value === error ? lastThrow.stack : "",
          };
    const rest = stringify({
      op: "end",
      exitCode: Number(core.exitCode ?? host.exitCode?.() ?? 0) & 255,
      error: "error" in outcome ? (host.advise?.(described) ?? described) : undefined,
    });
    const hasResult = outcome.json !== undefined && !("error" in outcome);
    sendJson(hasResult ? `{"result":${outcome.json},${rest.slice(1)}` : rest);
    host.finish();
  }

  async function runPhases() {
    // A phase may have declared one of these names, so they are defined, and only once.
    let unoffered = globals;
    const offerGlobals = () => {
      Object.defineProperties(globalThis, Object.getOwnPropertyDescriptors(unoffered));
      unoffered = {};
    };
    await attempt(async () => {
      for (const index of unitsOf("before")) await evaluate(index);
      offerGlobals();
      for (const index of unitsOf("prefix")) await evaluate(index);
      const result = await evaluate(0);
      const isPending = Array.isArray(result) && result.some((it) => it instanceof Promise);
      outcome.result = isPending ? await Promise.all(result) : result;
      if (typeof result === "function") err("The result is a function, which was never called.");
      outcome.json = stringify(outcome.result, toJsonValue);
    });
    offerGlobals();
    const hasFailed = "error" in outcome;
    const skips = !hasFailed && hasExited && core.exitCode !== 0;
    const after = skips ? [] : unitsOf(hasFailed ? "onError" : "onSuccess");
    // Another runtime's timers cannot be cancelled, so it may never be idle again.
    const mayBeBusy = (hasFailed || hasExited) && !host.abandon;
    for (const index of [...after, ...unitsOf("suffix")]) {
      await attempt(async () => {
        await evaluate(index);
        while (mayBeBusy && pending.size > 0) await new Promise((go) => setTimeout(go, 5));
        if (mayBeBusy) step.resolve();
      });
    }
    end();
  }

  function run() {
    runPhases().catch(() => {
      send({ op: "end", error: { name: "Uncaught", message: "a value that cannot be printed" } });
      host.finish();
    });
  }

  const core = {
    ask,
    askNow,
    exit,
    packed,
    receive,
    run,
    send,
    exitCode: undefined,
    log: globals.log,
    isWaiting: () => pending.size > 0,
    isDone: () => step.isDone,
    fail(error) {
      // An engine may report the error that ended the script once more, as a rejection.
      if (error !== EXITING && !("error" in outcome && error === outcome.error)) step.reject(error);
    },
    idle() {
      if (step.isDone) step.resolve();
      else step.reject(new Error("the script awaits a promise that nothing is left to settle"));
    },
  };
  return core;
}
