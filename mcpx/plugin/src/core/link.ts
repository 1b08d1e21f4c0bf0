// Requests to /v1, typed by its OpenAPI document, over whatever carries them.

import type { Operations } from "./api.ts";

/** The name of the host, as the log shows it. */
export const HOST = "opencode";

/** For a request that waits on no server. */
export const promptly = () => AbortSignal.timeout(15_000);

export interface Caller {
  session?: string;
  parent?: string;
  /** The trace of which its requests are a part. */
  trace?: string;
  signal?: AbortSignal;
}

export interface Request {
  method: string;
  path: string;
  body?: string;
  caller: Caller;
}

/** Gives the text of a successful answer as it comes. Leaving early closes the request. */
export type Transport = (request: Request) => AsyncIterable<string>;

export async function whole(parts: AsyncIterable<string>): Promise<string> {
  let text = "";
  for await (const part of parts) text += part;
  return text;
}

export class Link {
  constructor(private readonly transport: Transport) {}

  /** `parameters` fill the route's path, in order. */
  async ask<O extends keyof Operations>(
    operation: O,
    input: Operations[O]["request"],
    caller: Caller,
    ...parameters: string[]
  ): Promise<Operations[O]["response"]> {
    return JSON.parse(await whole(this.send(operation, input, caller, parameters)));
  }

  /** Each line of an answer that is a stream. */
  async *stream<O extends keyof Operations>(
    operation: O,
    input: Operations[O]["request"],
    caller: Caller,
  ): AsyncGenerator<Operations[O]["response"]> {
    let begun = "";
    for await (const part of this.send(operation, input, caller, [])) {
      const lines = part.split("\n");
      lines[0] = begun + lines[0];
      begun = lines.pop() ?? "";
      for (const line of lines) if (line) yield JSON.parse(line);
    }
  }

  private send(operation: string, input: object, caller: Caller, parameters: string[]) {
    const [method = "", route = ""] = operation.split(" ");
    const path = route.replace(/{\w+}/g, () => encodeURIComponent(parameters.shift() ?? ""));
    if (method !== "GET") {
      return this.transport({ method, path, body: JSON.stringify(input), caller });
    }
    const query = new URLSearchParams(Object.entries(input).filter(([, value]) => value != null));
    return this.transport({ method, path: query.size ? `${path}?${query}` : path, caller });
  }
}
