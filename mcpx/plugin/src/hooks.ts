// What the plugin does at opencode's hooks.

import type { Hooks } from "@opencode-ai/plugin";
import { Ambiguous, type Daemons } from "./core/daemons.ts";
import { variablesFor } from "./core/executable.ts";
import { HOST, promptly } from "./core/link.ts";
import { feature } from "./core/probe.ts";
import { abridged } from "./core/text.ts";
import { INSTRUCTIONS, SHELL_INSTRUCTIONS, TOOLS } from "./core/tools.ts";
import type { Opencode, SessionFacts } from "./opencode.ts";

export function hooks(opencode: Opencode, daemons: Daemons): Hooks {
  const { options } = daemons;
  /** When each running tool began, by its call's id. */
  const began = new Map<string, number>();
  let missedAt = Number.NEGATIVE_INFINITY;
  /** Whether the last look for a daemon outlasted a hook's patience. */
  let isStalled = false;

  async function look(session: string | undefined, facts: SessionFacts, patience: AbortSignal) {
    const isHeadless = options.get("headless") || facts.forbidsQuestions;
    try {
      const found = await daemons.find({ session, parent: facts.parent }, isHeadless, false);
      if (!patience.aborted) missedAt = Number.NEGATIVE_INFINITY;
      return found;
    } catch (error) {
      // The user may choose one at any moment.
      if (!(error instanceof Ambiguous)) missedAt = performance.now();
      return undefined;
    } finally {
      isStalled = patience.aborted;
    }
  }

  /**
   * Hooks run often and must not fail, so they do without a daemon and look again later. opencode
   * waits for them, so they wait only once for a daemon that hangs.
   */
  async function daemonIfAny(session: string | undefined, facts: SessionFacts) {
    if (performance.now() - missedAt < options.get("discoveryRetry")) return undefined;
    const patience = promptly();
    const looking = look(session, facts, patience);
    if (!isStalled) {
      const givenUp = new Promise<undefined>((resolve) => {
        patience.addEventListener("abort", () => resolve(undefined));
      });
      const found = await Promise.race([looking, givenUp]);
      if (!patience.aborted) return found;
      opencode.warn("no daemon answers in time, so hooks do without one until it does");
    }
    isStalled = true;
    missedAt = performance.now();
    return undefined;
  }

  async function record(name: string, session: string, trace: string, message?: string) {
    const start = began.get(trace);
    if (start === undefined) return;
    began.delete(trace);
    const timing = { server: HOST, name, durationMs: performance.now() - start, message, trace };
    const daemon = await daemonIfAny(session, await opencode.session(session));
    await daemon?.link
      .ask("POST /v1/log", timing, { session, signal: promptly() })
      .catch((error) => opencode.warn(`the timing of ${name} is lost: ${error.message}`));
  }

  const all: Hooks = {
    async "shell.env"({ sessionID: session, callID }, { env }) {
      const facts = await opencode.session(session);
      const daemon = await daemonIfAny(session, facts);
      // Commands trust a variable more than a project's file, which they read for themselves.
      const endpoint = daemon?.isFromFile ? undefined : daemon?.endpoint;
      Object.assign(env, variablesFor({ session, parent: facts.parent }, endpoint));
      if (options.get("env") === "minimal") return;
      const version = await opencode.version(facts);
      Object.assign(env, variablesFor({ trace: callID }), { MCPX_HARNESS: HOST });
      if (version) env.MCPX_HARNESS_VERSION = version;
    },

    async "experimental.chat.system.transform"(_, { system }) {
      if (!options.get("instructions")) return;
      // Each item becomes a system message, and some models refuse a second one.
      const paragraph = options.get("tools") ? INSTRUCTIONS : SHELL_INSTRUCTIONS;
      system.push([...system.splice(-1), paragraph].join("\n\n"));
    },

    // opencode makes every argument that is given as a JSON Schema a required one.
    async "tool.definition"({ toolID }, output) {
      const { jsonSchema } = output as { jsonSchema?: object };
      if (!jsonSchema || !Object.hasOwn(TOOLS, toolID)) return;
      Object.assign(output, { jsonSchema: { ...jsonSchema, required: TOOLS[toolID]?.required } });
    },

    async "tool.execute.before"({ callID }) {
      if (options.get("toolTiming")) began.set(callID, performance.now());
    },

    "tool.execute.after": ({ tool, sessionID, callID }) => record(tool, sessionID, callID),

    // A tool that fails gets no `after`.
    async event({ event }) {
      if (event.type !== "message.part.updated") return;
      const { part } = event.properties;
      if (part.type !== "tool" || part.state.status !== "error") return;
      const message = abridged(part.state.error || "it failed");
      await record(part.tool, part.sessionID, part.callID, message);
    },
  };

  const dispatched = Object.entries(all).map(([name, hook]) => [
    name,
    (...args: unknown[]) => feature("hook", name, () => hook(...args), undefined),
  ]);
  return Object.fromEntries(dispatched);
}
