// `fetch`, as a request to mcpx. Bodies travel whole.

const BODILESS = [101, 204, 205, 304];
/** The accepted options: those that are acted on, and those that mean something only in a browser. */
const OPTIONS = ["body", "headers", "method", "redirect", "signal"].concat([
  "cache",
  "credentials",
  "duplex",
  "keepalive",
  "mode",
  "priority",
]);

export default function fetcher({ core, host }) {
  return async ({ Headers, Response }, input, options) => {
    const { method = "GET", body, redirect, signal } = options ?? {};
    const unknown = Object.keys(options ?? {}).find(
      (name) => !OPTIONS.includes(name) && options[name] !== undefined,
    );
    if (unknown) throw new TypeError(`the option "${unknown}" is not supported in this runtime`);
    signal?.throwIfAborted();
    const headers = new Headers(options?.headers);
    let content;
    if (body !== undefined && body !== null) {
      const isForm = body[Symbol.toStringTag] === "URLSearchParams";
      content = core.packed(isForm ? String(body) : body);
      if (!content) throw new TypeError("the body must be a string, bytes or URLSearchParams");
      if ("text" in content && !headers.has("content-type")) {
        const type = isForm ? "application/x-www-form-urlencoded" : "text/plain";
        headers.set("content-type", `${type};charset=UTF-8`);
      }
    }
    const request = { url: String(input), method: method.toUpperCase(), redirect };
    const reply = await core.ask(
      { op: "fetch", ...request, headers: [...headers], body: content },
      signal,
    );
    const bytes = BODILESS.includes(reply.status) ? null : host.fromBase64(reply.base64 ?? "");
    return Object.defineProperties(new Response(bytes, reply), {
      url: { value: reply.url },
      redirected: { value: reply.redirected },
    });
  };
}
