// Carries requests over a daemon's socket or port.

import { type IncomingMessage, request } from "node:http";
import { type Transport, whole } from "./link.ts";
import { tokenFor } from "./state.ts";

async function addressOf(endpoint: string) {
  if (!endpoint.startsWith("http://")) return { socketPath: endpoint };
  const url = new URL(endpoint);
  return {
    host: url.hostname.replace(/[[\]]/g, ""),
    port: url.port,
    token: await tokenFor(endpoint),
  };
}

export function overSocket(endpoint: string, directory: string): Transport {
  return async function* ({ method, path, body, caller }) {
    const { token, ...address } = await addressOf(endpoint);
    const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
    const { session, parent, trace, signal } = caller;
    const identity = { session, "parent-session": parent, trace, cwd: directory };
    for (const [name, value] of Object.entries(identity)) {
      if (value) headers[`x-mcpx-${name}`] = encodeURIComponent(value);
    }

    signal?.throwIfAborted();
    const sent = request({ ...address, method, path, headers, agent: false });
    let response: IncomingMessage | undefined;
    const answered = Promise.withResolvers<IncomingMessage>();
    const close = () => {
      answered.reject(signal?.reason);
      response?.destroy();
      sent.destroy();
    };
    signal?.addEventListener("abort", close);
    try {
      sent.on("response", answered.resolve).on("error", (cause) => {
        answered.reject(new Error(`cannot reach the daemon at ${endpoint}: ${cause.message}`));
      });
      sent.end(body);
      response = await answered.promise;
      response.setEncoding("utf8");
      if (response.statusCode !== 200) throw new Error(JSON.parse(await whole(response)).error);
      yield* response;
    } finally {
      signal?.removeEventListener("abort", close);
      close();
    }
  };
}
