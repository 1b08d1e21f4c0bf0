// Offers the core's tools to opencode.

import type { ToolDefinition, ToolResult } from "@opencode-ai/plugin";
import { Ambiguous, type Daemons, describe, type Found, OWN } from "./core/daemons.ts";
import { feature } from "./core/probe.ts";
import { abridged } from "./core/text.ts";
import { checked, TOOLS, type Tool, type Use } from "./core/tools.ts";
import { type CallContext, LiveStatus, type Opencode } from "./opencode.ts";

/** As opencode names a tool of an MCP server, so that the same permission rules fit. */
function permissionName(namespace: string, tool: string): string {
  return `${namespace}_${tool}`.replace(/[^\w-]/g, "_");
}

/** opencode ends the turn when it sees the user's refusal thrown, but not a rule's. */
function isUsersRefusal(error: Error): boolean {
  return /Rejected/.test(`${error.name} ${(error as { _tag?: string })._tag}`);
}

export function offeredTools(opencode: Opencode, daemons: Daemons): Record<string, ToolDefinition> {
  const { options } = daemons;

  async function askUser({ message }: Ambiguous): Promise<never> {
    await opencode.openPicker();
    const select = `call mcpx_daemon_select with its pid, or with \`${OWN}\` to start one here`;
    const then = options.get("daemonTools") ? select : "have them choose it with /mcpx";
    throw new Error(`${message}\nAsk the user which to use, and ${then}.`);
  }

  async function run(tool: Tool, args: object, context: CallContext): Promise<ToolResult> {
    const { parent, forbidsQuestions } = await opencode.session(context.sessionID);
    const live = new LiveStatus(opencode, context);
    let answering: Found | undefined;
    const use: Use = {
      daemons,
      caller: { session: context.sessionID, parent, trace: context.callID, signal: context.abort },
      isHeadless: options.get("headless") || forbidsQuestions,
      async daemon() {
        const found = await daemons
          .find(use.caller, use.isHeadless)
          .catch((error) => (error instanceof Ambiguous ? askUser(error) : Promise.reject(error)));
        answering = found;
        return found;
      },
      permit: async ({ namespace, tool, args }) =>
        context.ask({
          permission: permissionName(namespace, tool),
          patterns: ["*"],
          always: ["*"],
          metadata: { namespace, tool, args },
        }),
      confirm: async (permission, subject) =>
        context.ask({ permission, patterns: [subject], always: [subject], metadata: {} }),
      show: (progress) => live.show(progress),
    };
    const named = (text: string) =>
      answering && options.get("annotate")
        ? `${text}\n[mcpx daemon: ${describe(answering)}]`
        : text;
    // opencode shortens a long result, but gives the model all of an error.
    const failure = (text: string) => new Error(named(abridged(text)));

    const result = await tool
      .run(checked(tool, { ...args }), use)
      .catch((error: Error) => {
        throw context.abort.aborted || isUsersRefusal(error) ? error : failure(error.message);
      })
      .finally(() => live.finish());
    const { title, output, metadata, hasFailed, denials } = result;
    if (hasFailed) throw denials?.find(isUsersRefusal) ?? failure(output);
    return { title, output: named(output), metadata };
  }

  const offered = Object.entries(TOOLS).filter(([, tool]) => options.get(tool.option));
  const define = (name: string, tool: Tool): ToolDefinition => ({
    description: tool.description,
    // opencode takes JSON Schemas in place of zod's, so the plugin needs no package to run.
    args: tool.args as unknown as ToolDefinition["args"],
    execute: (args, context) => feature("plugin-tool", name, () => run(tool, args, context), ""),
  });
  return Object.fromEntries(offered.map(([name, tool]) => [name, define(name, tool)]));
}
