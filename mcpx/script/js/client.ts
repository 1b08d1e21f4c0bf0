// A typed client of an mcpx daemon, for any runtime that has `fetch`. Generated: do not edit.

export interface Options {
  /** The daemon's URL, as `mcpx status` shows it. */
  endpoint: string;
  /** Needed on TCP, unless `auth.mode` is `off`. */
  token?: string;
  /** Names the caller, for pools and the log. */
  session?: string;
  /** In place of the global one, as for a Unix socket. */
  fetch?: (url: URL, init: RequestInit) => Promise<Response>;
}

export interface ToolResult {
  content?: { type: string; text?: string }[];
  structuredContent?: unknown;
  isError?: boolean;
}

export interface Client {
  tools: Tools;
  call(namespace: string, tool: string, args?: object): Promise<unknown>;
}

/** What a call throws when its result has `isError`. */
export class ToolError extends Error {
  override readonly name = "ToolError";
  readonly result: ToolResult;

  constructor(result: ToolResult) {
    super(textOf(result) || "the tool failed");
    this.result = result;
  }
}

export function connect(options: Options): Client {
  const headers = new Headers({ "content-type": "application/json" });
  if (options.token) headers.set("authorization", `Bearer ${options.token}`);
  if (options.session) headers.set("x-mcpx-session", encodeURIComponent(options.session));
  const send = options.fetch ?? fetch;

  async function call(server: string, tool: string, args: object = {}): Promise<unknown> {
    const body = stringify({ server, tool, args });
    const url = new URL("/v1/call", options.endpoint);
    const response = await send(url, { method: "POST", headers, body });
    const answer = parse(await response.text()) as { result: ToolResult; error?: string };
    if (!response.ok) throw new Error(answer.error);
    if (answer.result.isError) throw new ToolError(answer.result);
    return unwrap(answer.result);
  }

  const toolsOf = (server: string): object =>
    anyMember((tool) => (args?: object) => call(server, tool, args));
  return { tools: anyMember(toolsOf) as Tools, call };
}

/** It has no `then`, or `await` would call a tool of that name. */
function anyMember(member: (name: string) => unknown): object {
  const get = (_: object, name: string | symbol): unknown =>
    typeof name === "string" && name !== "then" ? member(name) : undefined;
  return new Proxy({}, { get });
}

/** An integer beyond 2^53 becomes a `bigint`, where the runtime shows a number's source. */
function parse(text: string): unknown {
  return JSON.parse(text, (_key: string, value: unknown, context?: { source?: string }) => {
    const source = context?.source ?? "";
    return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value;
  });
}

/** A `bigint` is written as a plain number. */
function stringify(whole: object): string {
  const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };
  return JSON.stringify(whole, (_key: string, value: unknown) =>
    typeof value === "bigint" && rawJSON ? rawJSON(String(value)) : value,
  );
}

function textOf(result: ToolResult): string {
  const texts = (result.content ?? []).filter((block) => block.type === "text");
  return texts.map((block) => block.text).join("\n");
}

function unwrap(result: ToolResult): unknown {
  const blocks = result.content ?? [];
  if (result.structuredContent != null) return result.structuredContent;
  if (blocks.length === 0 || blocks.some((block) => block.type !== "text")) return blocks;
  const text = textOf(result);
  try {
    return /^\s*[[{]/.test(text) ? parse(text) : text;
  } catch {
    return text;
  }
}

export type { Tools };

// The tools are declared below, and merge into this.
// biome-ignore lint/suspicious/noEmptyInterface: an alias cannot merge
interface Tools {}
