// What the plugin asks of opencode. None of it may fail a tool or a shell.

import type { PluginInput, ToolContext } from "@opencode-ai/plugin";
import type { Progress } from "./core/exec.ts";

/** The command that opens the picker. */
export const PICKER_COMMAND = "mcpx.daemon";

type Client = PluginInput["client"];
type Route = (request: { url: string; body?: unknown }) => Promise<{ data?: unknown }>;

export interface SessionFacts {
  parent?: string;
  version?: string;
  /** `opencode run` forbids questions in its sessions. */
  forbidsQuestions: boolean;
}

async function quietly<T>(work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch {
    return undefined;
  }
}

export class Opencode {
  constructor(private readonly client: Client) {}

  /** The v1 client has no methods for opencode's later routes. */
  private get routes() {
    return (this.client as unknown as { _client: Record<"get" | "patch" | "post", Route> })._client;
  }

  warn(message: string) {
    const body = { service: "mcpx", level: "warn", message: `mcpx: ${message}` } as const;
    void quietly(() => this.client.app.log({ body }));
  }

  async toast(message: string) {
    const body = { title: "mcpx", message, variant: "info" } as const;
    await quietly(() => this.client.tui.showToast({ body }));
  }

  async openPicker() {
    const properties = { command: PICKER_COMMAND };
    await quietly(() =>
      this.client.tui.publish({ body: { type: "tui.command.execute", properties } }),
    );
  }

  /** A session has the version that created it, so the running one is asked first. */
  async version(session: SessionFacts): Promise<string | undefined> {
    const health = await quietly(() => this.routes.get({ url: "/global/health" }));
    return (health?.data as { version?: string } | undefined)?.version ?? session.version;
  }

  async session(id?: string): Promise<SessionFacts> {
    const info = id && (await quietly(() => this.client.session.get({ path: { id } })))?.data;
    if (!info) return { forbidsQuestions: false };
    // opencode forbids them to every subagent too, so only the first session tells.
    const { permission } = info as { permission?: { permission: string; action: string }[] };
    const forbidsQuestions = info.parentID
      ? (await this.session(info.parentID)).forbidsQuestions
      : !!permission?.some((rule) => rule.permission === "question" && rule.action === "deny");
    return { parent: info.parentID, version: info.version, forbidsQuestions };
  }

  async describeRunningCall(context: CallContext, { title, calls }: Progress) {
    const path = { id: context.sessionID, messageID: context.messageID };
    await quietly(async () => {
      const parts = (await this.client.session.message({ path })).data?.parts;
      const part = parts?.find((it) => it.type === "tool" && it.callID === context.callID);
      if (part?.type !== "tool" || part.state.status !== "running" || context.abort.aborted) return;
      await this.routes.patch({
        url: `/session/${path.id}/message/${path.messageID}/part/${part.id}`,
        body: { ...part, state: { ...part.state, title, metadata: { calls } } },
      });
    });
  }
}

/** opencode gives `callID` without declaring it. */
export type CallContext = ToolContext & { callID?: string };

/**
 * Shows a running tool's progress. In opencode 1.18, `metadata` gives a plugin back an effect that
 * nothing runs, and the terminal shows no title for a plugin's tool. So the call's part is updated
 * too, and a toast is shown.
 */
export class LiveStatus {
  private next?: Progress;
  private sending: Promise<void> = Promise.resolve();

  constructor(
    private readonly opencode: Opencode,
    private readonly context: CallContext,
  ) {}

  show(progress: Progress) {
    this.context.metadata({ title: progress.title, metadata: { calls: progress.calls } });
    // Of those that come while one is being sent, only the last is sent.
    if (!this.next) this.sending = this.sending.then(() => this.send());
    this.next = progress;
  }

  /** An update that landed after the tool's result would show it as running for ever. */
  finish(): Promise<void> {
    this.next = undefined;
    return this.sending;
  }

  private async send() {
    const progress = this.next;
    this.next = undefined;
    if (!progress) return;
    await this.opencode.describeRunningCall(this.context, progress);
    await this.opencode.toast(progress.title);
  }
}
