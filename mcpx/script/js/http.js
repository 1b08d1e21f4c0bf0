// `Headers` and `Response`, for the built-in runtime.

export default function http({ load }) {
  const { TextDecoder, TextEncoder } = load("web");

  function keyOf(name) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new TypeError(`"${name}" is not a header name`);
    return String(name).toLowerCase();
  }

  class Headers {
    #values = new Map();

    constructor(init) {
      const pairs = init?.[Symbol.iterator] ? init : Object.entries(init ?? {});
      for (const [name, value] of pairs) this.append(name, value);
    }
    append(name, value) {
      const key = keyOf(name);
      this.#values.set(key, [...(this.#values.get(key) ?? []), String(value).trim()]);
    }
    set(name, value) {
      this.#values.set(keyOf(name), [String(value).trim()]);
    }
    get(name) {
      return this.#values.get(keyOf(name))?.join(", ") ?? null;
    }
    getSetCookie() {
      return [...(this.#values.get("set-cookie") ?? [])];
    }
    has(name) {
      return this.#values.has(keyOf(name));
    }
    delete(name) {
      this.#values.delete(keyOf(name));
    }
    keys() {
      return [...this.#values.keys()].sort().values();
    }
    values() {
      return this.keys().map((name) => this.get(name));
    }
    entries() {
      return this.keys().map((name) => [name, this.get(name)]);
    }
    forEach(visit) {
      for (const [name, value] of this) visit(value, name, this);
    }
    [Symbol.iterator]() {
      return this.entries();
    }
  }

  class Response {
    #bytes;
    url = "";
    redirected = false;
    bodyUsed = false;

    constructor(body, { status = 200, statusText = "", headers } = {}) {
      const isBytes = body instanceof Uint8Array || body instanceof ArrayBuffer;
      this.#bytes = isBytes ? new Uint8Array(body) : new TextEncoder().encode(body ?? "");
      this.status = status;
      this.statusText = statusText;
      this.ok = status >= 200 && status < 300;
      this.headers = new Headers(headers);
    }
    static json(value, init) {
      const response = new Response(JSON.stringify(value), init);
      response.headers.set("content-type", "application/json");
      return response;
    }
    clone() {
      const { url, redirected } = this;
      return Object.assign(new Response(this.#bytes, this), { url, redirected });
    }
    async bytes() {
      if (this.bodyUsed) throw new TypeError("the body has been read already");
      this.bodyUsed = true;
      return this.#bytes;
    }
    async arrayBuffer() {
      return (await this.bytes()).buffer;
    }
    async text() {
      return new TextDecoder().decode(await this.bytes());
    }
    async json() {
      return JSON.parse(await this.text());
    }
  }

  return { Headers, Response };
}
