// `URL` and `URLSearchParams`, for the built-in runtime. Rust's `url` does the parsing.

const PARTS = "protocol username password host hostname port pathname search hash".split(" ");

export default function url({ native }) {
  const text = (value) => String(value).toWellFormed();
  const pairsOf = (query) => JSON.parse(native.query(text(query).replace(/^\?/, "")));
  /** The pairs of each `URLSearchParams`, and the listener for its changes. */
  const queries = new WeakMap();
  const pairs = (params) => queries.get(params).pairs;
  function change(params, changed) {
    queries.get(params).pairs = changed;
    queries.get(params).notify?.();
  }
  const matching = (name, value) => (pair) =>
    pair[0] === text(name) && (value === undefined || pair[1] === text(value));

  class URLSearchParams {
    constructor(init = "") {
      if (typeof init !== "object") {
        queries.set(this, { pairs: pairsOf(init) });
        return;
      }
      const given = init?.[Symbol.iterator] ? [...init] : Object.entries(init ?? {});
      queries.set(this, { pairs: given.map(([name, value]) => [text(name), text(value)]) });
    }
    get [Symbol.toStringTag]() {
      return "URLSearchParams";
    }
    get size() {
      return pairs(this).length;
    }
    append(name, value) {
      change(this, [...pairs(this), [text(name), text(value)]]);
    }
    set(name, value) {
      const first = pairs(this).findIndex(matching(name));
      const others = pairs(this).filter((pair) => !matching(name)(pair));
      others.splice(first < 0 ? others.length : first, 0, [text(name), text(value)]);
      change(this, others);
    }
    delete(name, value) {
      const others = pairs(this).filter((pair) => !matching(name, value)(pair));
      change(this, others);
    }
    sort() {
      const sorted = pairs(this).toSorted(([a], [b]) => (a > b) - (a < b));
      change(this, sorted);
    }
    get(name) {
      return this.getAll(name)[0] ?? null;
    }
    getAll(name) {
      const found = pairs(this).filter(matching(name));
      return found.map(([, value]) => value);
    }
    has(name, value) {
      return pairs(this).some(matching(name, value));
    }
    entries() {
      return Iterator.from(pairs(this)).map((pair) => [...pair]);
    }
    keys() {
      return this.entries().map(([name]) => name);
    }
    values() {
      return this.entries().map(([, value]) => value);
    }
    forEach(visit) {
      for (const [name, value] of this) visit(value, name, this);
    }
    [Symbol.iterator]() {
      return this.entries();
    }
    toString() {
      const escaped = pairs(this).map((pair) => pair.map((it) => native.escape(it)).join("="));
      return escaped.join("&");
    }
  }

  function parse(input, base, part = "", value = "") {
    const json = native.url(text(input), base === undefined ? base : text(base), part, text(value));
    if (json === undefined) throw new TypeError(`Invalid URL: ${input}`);
    return JSON.parse(json);
  }

  class URL {
    #parts;
    #params = new URLSearchParams();

    constructor(input, base) {
      this.#become(parse(input, base));
      queries.get(this.#params).notify = () => {
        this.#parts = parse(this.href, undefined, "search", this.#params);
      };
    }
    #become(parts) {
      this.#parts = parts;
      queries.get(this.#params).pairs = pairsOf(parts.search);
    }
    static parse(input, base) {
      try {
        return new URL(input, base);
      } catch {
        return null;
      }
    }
    static canParse(input, base) {
      return URL.parse(input, base) !== null;
    }
    static {
      for (const part of PARTS) {
        Object.defineProperty(URL.prototype, part, {
          get() {
            return this.#parts[part];
          },
          set(value) {
            this.#become(parse(this.href, undefined, part, value));
          },
        });
      }
    }
    get href() {
      return this.#parts.href;
    }
    set href(value) {
      this.#become(parse(value));
    }
    get origin() {
      return this.#parts.origin;
    }
    get searchParams() {
      return this.#params;
    }
    toString() {
      return this.href;
    }
    toJSON() {
      return this.href;
    }
  }

  return { URL, URLSearchParams };
}
