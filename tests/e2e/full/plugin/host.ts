// Plays opencode's part for the real plugin module. real.ts checks that opencode acts so.

import assert from "node:assert/strict";
import type { Hooks, PluginInput, ToolContext } from "@opencode-ai/plugin";
import plugin from "../../../../mcpx/plugin/src/index.ts";

export const VERSION = "1.99.0";

const SESSIONS: Record<string, object> = {
  child: { parentID: "main" },
  run: { permission: [{ permission: "question", action: "deny" }] },
};

type Body<T> = { body: T };

export async function load(directory: string, options?: Record<string, unknown>) {
  const [warnings, toasts, commands]: [string[], string[], string[]] = [[], [], []];
  const call = {
    id: "part",
    type: "tool",
    callID: "call",
    state: { status: "running", title: "" },
  };
  const client = {
    app: { log: async ({ body }: Body<{ message: string }>) => warnings.push(body.message) },
    tui: {
      showToast: async ({ body }: Body<{ message: string }>) => toasts.push(body.message),
      publish: async ({ body }: Body<{ properties: { command: string } }>) =>
        commands.push(body.properties.command),
    },
    session: {
      get: async ({ path }: { path: { id: string } }) => ({
        data: { version: "0.1.0", ...SESSIONS[path.id] },
      }),
      message: async () => ({ data: { parts: [call] } }),
    },
    _client: {
      get: async () => ({ data: { version: VERSION } }),
      patch: async ({ body }: Body<object>) => Object.assign(call, body),
    },
  };
  const hooks = await plugin({ client, directory } as unknown as PluginInput, options);

  async function use(name: string, args: object = {}, context: Partial<ToolContext> = {}) {
    const tool = hooks.tool?.[name];
    assert(tool, `${name} is not offered`);
    const whole = {
      sessionID: "main",
      messageID: "message",
      callID: "call",
      agent: "build",
      directory,
      worktree: directory,
      abort: new AbortController().signal,
      metadata() {},
      async ask() {},
      ...context,
    };
    const result = await tool.execute({ ...args }, whole);
    return typeof result === "string" ? result : result.output;
  }

  async function hook<T>(name: keyof Hooks, input: object, output?: T): Promise<T> {
    await (hooks[name] as (input: object, output?: T) => Promise<void>)(input, output);
    return output as T;
  }

  return {
    warnings,
    toasts,
    commands,
    call,
    tools: Object.keys(hooks.tool ?? {}).sort(),
    use,
    hook,
    exec: (source: string, context?: Partial<ToolContext>) => use("mcpx_exec", { source }, context),
    async shell(sessionID = "main") {
      const input = { cwd: directory, sessionID, callID: "call" };
      return (await hook("shell.env", input, { env: {} as Record<string, string> })).env;
    },
    async system() {
      return (await hook("experimental.chat.system.transform", {}, { system: ["first"] })).system;
    },
  };
}

export type Host = Awaited<ReturnType<typeof load>>;
