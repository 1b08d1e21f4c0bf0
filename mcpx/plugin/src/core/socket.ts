// Carries requests over a daemon's socket or port.
//
// It speaks HTTP/1.0, whose answer ends with its connection. Under bun, a request through
// node:http may never end if an earlier one was closed in mid-answer.

import { connect } from "node:net";
import { HOST, type Request, type Transport } from "./link.ts";
import { checkFolderOf, knownSockets, tokenFor } from "./state.ts";

const END_OF_HEAD = "\r\n\r\n";

async function spell(request: Request, endpoint: string, directory: string, url?: URL) {
  const { method, path, body = "", caller } = request;
  const lines = [`${method} ${path} HTTP/1.0`, `host: ${url?.host ?? "localhost"}`];
  const token = url && (await tokenFor(endpoint));
  if (token) lines.push(`authorization: Bearer ${encodeURI(token)}`);
  const { session, parent, trace } = caller;
  const identity = { session, "parent-session": parent, trace, cwd: directory };
  for (const [name, value] of Object.entries(identity)) {
    if (value) lines.push(`x-mcpx-${name}: ${encodeURIComponent(value)}`);
  }
  // Any other daemon may be on another machine.
  if (!url && (await knownSockets()).includes(endpoint)) {
    const { MCPX_TOKEN: _, ...variables } = process.env;
    const json = JSON.stringify({ ...variables, MCPX_HARNESS: HOST });
    lines.push(`x-mcpx-env: ${Buffer.from(json).toString("base64")}`);
  }
  lines.push(`content-length: ${Buffer.byteLength(body)}`);
  return lines.join("\r\n") + END_OF_HEAD + body;
}

export function overSocket(endpoint: string, directory: string): Transport {
  return async function* (request) {
    const url = endpoint.startsWith("http://") ? new URL(endpoint) : undefined;
    if (!url) await checkFolderOf(endpoint);
    const text = await spell(request, endpoint, directory, url);
    const { signal } = request.caller;
    signal?.throwIfAborted();
    const socket = url
      ? connect(Number(url.port || 80), url.hostname.replace(/[[\]]/g, ""))
      : connect(endpoint);
    const close = () => socket.destroy();
    signal?.addEventListener("abort", close);
    // The head until it is whole, and all of an answer that is no success.
    let held = "";
    let isSuccess = false;
    try {
      socket.setEncoding("utf8").write(text);
      for await (const part of socket) {
        if (isSuccess) {
          yield part;
          continue;
        }
        held += part;
        isSuccess = /^HTTP\S+ 200 /.test(held) && held.includes(END_OF_HEAD);
        if (isSuccess) yield bodyOf(held);
      }
    } catch (cause) {
      signal?.throwIfAborted();
      throw new Error(`cannot reach the daemon at ${endpoint}: ${(cause as Error).message}`);
    } finally {
      signal?.removeEventListener("abort", close);
      close();
    }
    signal?.throwIfAborted();
    if (isSuccess) return;
    if (!bodyOf(held).startsWith("{")) throw new Error(`no daemon answered at ${endpoint}`);
    throw new Error(JSON.parse(bodyOf(held)).error);
  };
}

function bodyOf(answer: string): string {
  return answer.slice(answer.indexOf(END_OF_HEAD) + END_OF_HEAD.length);
}
