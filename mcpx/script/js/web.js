// Text encoding, aborting, randomness and cloning, for the built-in runtime.

const MAX_RANDOM_BYTES = 65536;

const bytesOf = (data) =>
  ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);

/** The number of bytes at the end that start an incomplete character. */
function unfinished(bytes) {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const byte = bytes.at(-back);
    if (byte < 0x80) return 0;
    if (byte >= 0xc0) return back < Math.clz32(~(byte << 24)) ? back : 0;
  }
  return 0;
}

function clone(value, seen) {
  if (typeof value === "function" || typeof value === "symbol" || value instanceof Promise) {
    throw new DOMException(`${String(value)} cannot be cloned`, "DataCloneError");
  }
  if (typeof value !== "object" || value === null) return value;
  if (seen.has(value)) return seen.get(value);
  const keep = (copy) => seen.set(value, copy).get(value);
  if (value instanceof Date) return keep(new Date(value));
  if (value instanceof RegExp) return keep(new RegExp(value));
  if (value instanceof ArrayBuffer) return keep(value.slice(0));
  if (ArrayBuffer.isView(value)) {
    const length = value.length ?? value.byteLength;
    return keep(new value.constructor(clone(value.buffer, seen), value.byteOffset, length));
  }
  if (value instanceof Error) {
    const Class =
      globalThis[value.name]?.prototype instanceof Error ? globalThis[value.name] : Error;
    return keep(Object.assign(new Class(value.message), { stack: value.stack }));
  }
  if (value instanceof Map) {
    const copy = keep(new Map());
    for (const [key, member] of value) copy.set(clone(key, seen), clone(member, seen));
    return copy;
  }
  if (value instanceof Set) {
    const copy = keep(new Set());
    for (const member of value) copy.add(clone(member, seen));
    return copy;
  }
  const copy = keep(Array.isArray(value) ? new Array(value.length) : {});
  for (const [key, member] of Object.entries(value)) {
    // Assigning would take a member named `__proto__` for the prototype.
    const open = { writable: true, enumerable: true, configurable: true };
    Object.defineProperty(copy, key, { value: clone(member, seen), ...open });
  }
  return copy;
}

export default function web({ native, startTimer }) {
  class TextEncoder {
    encoding = "utf-8";

    encode(text = "") {
      return Uint8Array.fromBase64(native.encode(String(text).toWellFormed()));
    }
  }

  class TextDecoder {
    encoding = "utf-8";
    #held = new Uint8Array();
    #isAtStart = true;

    constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
      if (!/^utf-?8$/i.test(label.trim())) throw new RangeError(`"${label}" is not UTF-8`);
      Object.assign(this, { fatal, ignoreBOM });
    }
    decode(data = new Uint8Array(), { stream = false } = {}) {
      const bytes = new Uint8Array(this.#held.length + data.byteLength);
      bytes.set(this.#held);
      bytes.set(bytesOf(data), this.#held.length);
      const end = bytes.length - (stream ? unfinished(bytes) : 0);
      this.#held = bytes.slice(end);
      const text = native.decode(bytes.subarray(0, end).toBase64(), Boolean(this.fatal));
      if (text === undefined) throw new TypeError("the data is not valid UTF-8");
      const dropsMark = this.#isAtStart && !this.ignoreBOM && text.startsWith("\ufeff");
      this.#isAtStart = !stream || (this.#isAtStart && end === 0);
      return dropsMark ? text.slice(1) : text;
    }
  }

  const listeners = new WeakMap();

  function abort(signal, reason = new DOMException("The operation was aborted", "AbortError")) {
    if (signal.aborted) return signal;
    Object.assign(signal, { aborted: true, reason });
    for (const listener of [signal.onabort, ...listeners.get(signal)]) {
      listener?.call(signal, { type: "abort", target: signal });
    }
    return signal;
  }

  class AbortSignal {
    aborted = false;
    reason = undefined;
    onabort = null;

    constructor() {
      listeners.set(this, new Set());
    }
    static abort(reason) {
      return abort(new AbortSignal(), reason);
    }
    static timeout(milliseconds) {
      const signal = new AbortSignal();
      const reason = new DOMException("The operation timed out", "TimeoutError");
      startTimer(abort, milliseconds, [signal, reason], { isWeak: true });
      return signal;
    }
    static any(signals) {
      const any = new AbortSignal();
      for (const signal of signals) {
        if (signal.aborted) return abort(any, signal.reason);
        signal.addEventListener("abort", () => abort(any, signal.reason));
      }
      return any;
    }
    addEventListener(type, listener) {
      if (type === "abort") listeners.get(this).add(listener);
    }
    removeEventListener(_, listener) {
      listeners.get(this).delete(listener);
    }
    throwIfAborted() {
      if (this.aborted) throw this.reason;
    }
  }

  class AbortController {
    signal = new AbortSignal();

    abort(reason) {
      abort(this.signal, reason);
    }
  }

  const crypto = {
    getRandomValues(array) {
      if (!ArrayBuffer.isView(array)) throw new TypeError("getRandomValues needs a typed array");
      if (array.byteLength > MAX_RANDOM_BYTES) {
        throw new DOMException(`the array is over ${MAX_RANDOM_BYTES} bytes`, "QuotaExceededError");
      }
      bytesOf(array).setFromBase64(native.random(array.byteLength));
      return array;
    },
    randomUUID() {
      const bytes = crypto.getRandomValues(new Uint8Array(16));
      bytes[6] = (bytes[6] & 0x0f) | 0x40;
      bytes[8] = (bytes[8] & 0x3f) | 0x80;
      return bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    },
  };

  const structuredClone = (value) => clone(value, new Map());
  return { AbortController, AbortSignal, TextDecoder, TextEncoder, crypto, structuredClone };
}
