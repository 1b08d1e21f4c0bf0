// The tools that the model gets.

import type { Failure, View } from "./api.ts";
import { type Daemons, describe, type Found, OWN } from "./daemons.ts";
import { exec, type Overseer } from "./exec.ts";
import type { Caller } from "./link.ts";
import { SPANS, type Span } from "./options.ts";

export const INSTRUCTIONS =
  "mcpx runs this user's MCP servers, whose tools are not listed to you. Find them with " +
  "mcpx_discover, and call them from one TypeScript script with mcpx_exec, as in " +
  "`await tools.NAMESPACE.TOOL(args)`. Filter large results in the script, and return only what " +
  "you need. mcpx_observe shows what was called and what failed.";

export const SHELL_INSTRUCTIONS =
  "mcpx runs this user's MCP servers, whose tools are not listed to you. In the shell, find them " +
  "with `mcpx search WORDS` and `mcpx types NAMESPACE`, and call them with " +
  "`mcpx exec 'await tools.NAMESPACE.TOOL(args)'`.";

/** One use of a tool. */
export interface Use extends Overseer {
  caller: Caller;
  daemons: Daemons;
  /** The session's daemon, which the result then names. */
  daemon(): Promise<Found>;
  /** Rejects unless the host's rules or its user allow this. */
  confirm(permission: string, subject: string): Promise<void>;
}

export interface Result {
  output: string;
  title?: string;
  metadata?: Record<string, unknown>;
  hasFailed?: boolean;
  denials?: Error[];
}

export interface Tool {
  /** The option that offers it. */
  option: "tools" | "daemonTools";
  description: string;
  args: Record<string, { type: "string"; description: string; enum?: readonly string[] }>;
  required: string[];
  run(args: Partial<Record<string, string>>, use: Use): Promise<Result>;
}

const text = (description: string) => ({ type: "string", description }) as const;

function listing(lines: string[], failures: Failure[] = []): Result {
  const failed = failures.map(({ server, error }) => `${server} is unavailable: ${error}`);
  return { output: [...lines, ...failed].join("\n").trim() || "Nothing was found." };
}

/** What follows a tool's name, as in `mcpx search`. */
function mark(annotations: unknown): string {
  const hints: Record<string, unknown> = Object(annotations);
  if (hints.readOnlyHint === true) return " [read-only]";
  return hints.destructiveHint === true ? " [destructive]" : "";
}

function withoutNulls(row: object): string {
  return JSON.stringify(row, (_, value) => value ?? undefined);
}

export const TOOLS: Record<string, Tool> = {
  mcpx_discover: {
    option: "tools",
    description:
      "Find the tools of the user's MCP servers. With no arguments, gives an overview of all.",
    args: {
      query: text("Words to search the tools' names and descriptions for."),
      namespace: text("NAMESPACE or NAMESPACE.TOOL, whose TypeScript signatures to give."),
    },
    required: [],
    async run({ query, namespace }, { daemon, caller }) {
      const { link } = await daemon();
      if (namespace) {
        const [server, tool] = namespace.split(/\.(.+)/);
        const types = await link.ask("GET /v1/types", { server, tool }, caller);
        return listing([types.text], types.failures);
      }
      if (!query) {
        const catalog = await link.ask("GET /v1/catalog", {}, caller);
        return listing([catalog.text], catalog.failures);
      }
      const { tools, failures } = await link.ask("GET /v1/search", { q: query }, caller);
      const summary = (about: unknown) => `${about ?? ""}`.trim().split("\n")[0]?.slice(0, 200);
      const rows = tools.map(
        (it) => `${it.namespace}.${it.name}${mark(it.annotations)}  ${summary(it.description)}`,
      );
      return listing(rows, failures);
    },
  },

  mcpx_exec: {
    option: "tools",
    description:
      "Run TypeScript that calls MCP tools, as `await tools.NAMESPACE.TOOL(args)`. Gives its last " +
      "expression, and what it passes to emit() or console.log(). A failed call throws. Read the " +
      "signatures with mcpx_discover first. `await readResource(uri)` reads an artifact's link.",
    args: {
      source: text("TypeScript, with top-level await."),
      timeout: text("How long it may run, such as 30s or 10m."),
    },
    required: ["source"],
    async run({ source = "", timeout }, use) {
      const { link } = await use.daemon();
      const { calls, ...outcome } = await exec(link, { source, timeout }, use.caller, use);
      return { ...outcome, metadata: { calls } };
    },
  },

  mcpx_observe: {
    option: "tools",
    description: "Show mcpx's latest calls and warnings, or sum them up.",
    args: {
      view: {
        ...text("The log, by default, or one of its sums."),
        enum: ["log", "calls", "errors", "servers", "sessions", "slowest"] satisfies (
          | View
          | "log"
        )[],
      },
      since: text("Only since a duration ago, such as 2h, or a date."),
      chain: text("In the log, only the record with this trace, its parents and its children."),
    },
    required: [],
    async run({ view = "log", since, chain }, { daemon, caller }) {
      const { link } = await daemon();
      const rows =
        view === "log"
          ? (await link.ask("GET /v1/log", { since, chain }, caller)).records
          : (await link.ask("GET /v1/stats", { view: view as View, since }, caller)).rows;
      return listing(rows.map(withoutNulls));
    },
  },

  mcpx_daemon_status: {
    option: "daemonTools",
    description:
      "Say which mcpx daemon this session uses and why, and list those that are running.",
    args: {},
    required: [],
    async run(_, { daemons, caller, isHeadless }) {
      const inUse = await daemons.find(caller, isHeadless, false).then(
        (it) => `In use: ${describe(it)}, since ${it.reason}.`,
        (error: Error) => `None is in use: ${error.message.split("\n")[0]}`,
      );
      const rows = (await daemons.running()).map((it) => {
        const namespaces = it.status.servers.map(({ namespace }) => namespace).join(", ");
        return `- ${describe(it)}: ${namespaces || "no servers"}`;
      });
      return listing([inUse, ...rows]);
    },
  },

  mcpx_daemon_select: {
    option: "daemonTools",
    description: "Use the mcpx daemon that the user has chosen.",
    args: {
      daemon: text(`Its pid, endpoint or config file; or \`${OWN}\`, for this directory's own.`),
      remember: { ...text("How long the choice holds, if the user has said."), enum: SPANS },
    },
    required: ["daemon"],
    async run({ daemon = "", remember }, { daemons, caller, confirm }) {
      await confirm("mcpx_daemon_select", daemon);
      const span = (remember as Span | undefined) ?? daemons.options.get("remember");
      const chosen = await daemons.choose(daemon, span, caller);
      return { output: `Chosen (${span}): ${describe(chosen)}.` };
    },
  },

  mcpx_daemon_forget: {
    option: "daemonTools",
    description: "Forget which mcpx daemon was chosen for this session and this directory.",
    args: {},
    required: [],
    async run(_, { daemons, caller, confirm }) {
      await confirm("mcpx_daemon_forget", "*");
      return { output: await daemons.forget(caller) };
    },
  },
};

/** Models send null or empty text for an argument that they mean to leave out. */
export function checked(tool: Tool, given: Record<string, unknown>): Record<string, string> {
  const args: Record<string, string> = {};
  for (const [name, value] of Object.entries(given)) {
    if (value == null || value === "") continue;
    if (!Object.hasOwn(tool.args, name)) {
      const known = Object.keys(tool.args).join(", ") || "none";
      throw new Error(`there is no argument \`${name}\`; this tool has ${known}`);
    }
    if (typeof value === "object") throw new Error(`\`${name}\` must be a string`);
    args[name] = String(value);
    const choices = tool.args[name]?.enum;
    if (choices && !choices.includes(String(value))) {
      throw new Error(`\`${name}\` must be one of ${choices.join(", ")}`);
    }
  }
  const missing = tool.required.find((name) => !(name in args));
  if (missing) throw new Error(`\`${missing}\` is required`);
  return args;
}
